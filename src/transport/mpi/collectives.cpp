#include "transport/mpi/collectives.hpp"

#include <algorithm>
#include <cassert>
#include <climits>

#include "common/log.hpp"
#include "common/testing.hpp"
#include "transport/mpi/error.hpp"

namespace rekindle::detail {

MpiCollectives::MpiCollectives(bool is_worker) {
  check_startup_call("MPI_Comm_split",
                     MPI_Comm_split(MPI_COMM_WORLD, is_worker ? 0 : MPI_UNDEFINED, 0, &parent_communicator_));
  if (is_worker) {
    MPI_Comm duplicate = MPI_COMM_NULL;
    check_startup_call("MPI_Comm_dup", MPI_Comm_dup(parent_communicator_, &duplicate));
    set_communicator(duplicate);
  }
  // The driver's function starts only once all ranks have their communicators, so that any death is then recoverable.
  const int code = MPI_Barrier(MPI_COMM_WORLD);
  if (!is_process_failure(code)) check_startup_call("MPI_Barrier", code);
}

void MpiCollectives::set_communicator(MPI_Comm communicator) {
  exchange_communicator_ = communicator;
  MPI_Comm_set_errhandler(exchange_communicator_, MPI_ERRORS_RETURN);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(exchange_communicator_, &group);
  member_ranks_ = take_world_ranks(group);
  assert(std::ranges::is_sorted(member_ranks_));
  buffers_ = std::make_unique<Buffers>();
  buffers_->outgoing_headers = buffers_->incoming_headers = std::vector<StreamHeader>(member_ranks_.size());
}

void MpiCollectives::Direction::plan_round(const std::vector<StreamHeader>& headers, const RoundPlan& plan,
                                           std::uint64_t round_index) {
  counts.resize(headers.size());
  offsets.resize(headers.size());
  std::size_t total_bytes = 0;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    offsets[i] = static_cast<int>(total_bytes);
    counts[i] = static_cast<int>(plan.get_fragment_bytes(headers[i].stream_bytes, round_index));
    total_bytes += counts[i];
  }
  assert(total_bytes <= INT_MAX);
  if (total_bytes < capacity_bytes) return;
  capacity_bytes = total_bytes + 1;
  bytes = std::make_unique_for_overwrite<char[]>(capacity_bytes);
}

ExchangeResult MpiCollectives::abort_exchange(const char* operation, std::optional<int> code) {
  leak_buffers(std::move(buffers_));
  exchange_communicator_ = MPI_COMM_NULL;
  return {.error = code && !is_process_failure(*code) ? format_mpi_error(operation, *code) : ""};
}

bool MpiCollectives::set_outgoing_headers(const ExchangeStreams& streams) {
  StreamHeader header{};
  for (const auto& [rank, size_bytes] : streams.sizes) {
    header.max_stream_bytes = std::max(header.max_stream_bytes, size_bytes);
    header.total_bytes += size_bytes;
  }
  std::ranges::fill(buffers_->outgoing_headers, header);
  for (const auto& [rank, size_bytes] : streams.sizes) {
    const auto member = std::ranges::lower_bound(member_ranks_, rank);
    if (member == member_ranks_.end() || *member != rank) return false;
    buffers_->outgoing_headers[member - member_ranks_.begin()].stream_bytes = size_bytes;
  }
  return true;
}

ExchangeResult MpiCollectives::exchange(const ExchangeStreams& streams, const Wait& wait,
                                        const RunUnlocked& run_unlocked) {
  if (exchange_communicator_ == MPI_COMM_NULL) return {};
  if (!set_outgoing_headers(streams)) return abort_exchange();
  testing::reach_fault_point("exchange-sizes");
  MPI_Request request = MPI_REQUEST_NULL;
  const auto wait_if_started = [&](int start_code) -> std::optional<int> {
    return start_code == MPI_SUCCESS ? wait(request) : start_code;
  };
  const int header_code = MPI_Ialltoall(buffers_->outgoing_headers.data(), sizeof(StreamHeader), MPI_BYTE,
                                        buffers_->incoming_headers.data(), sizeof(StreamHeader), MPI_BYTE,
                                        exchange_communicator_, &request);
  if (const auto code = wait_if_started(header_code); code != MPI_SUCCESS) return abort_exchange("MPI_Ialltoall", code);

  std::uint64_t max_stream_bytes = 0;
  std::uint64_t max_sent_bytes = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t received_bytes_bound = 0;
  for (const StreamHeader& header : buffers_->incoming_headers) {
    max_stream_bytes = std::max(max_stream_bytes, header.max_stream_bytes);
    max_sent_bytes = std::max(max_sent_bytes, header.total_bytes);
    received_bytes += header.stream_bytes;
    received_bytes_bound += header.max_stream_bytes;
  }
  // All ranks know a bound on what any of them receives. A further collective finds the exact value only if that may
  // halve the number of rounds.
  std::uint64_t& max_rank_bytes = buffers_->max_rank_bytes;
  max_rank_bytes = std::max(max_sent_bytes, received_bytes_bound);
  if (max_rank_bytes > std::max(2 * max_sent_bytes, RoundPlan::get_round_bytes(member_ranks_.size()))) {
    max_rank_bytes = std::max(max_sent_bytes, received_bytes);
    const int start_code =
        MPI_Iallreduce(MPI_IN_PLACE, &max_rank_bytes, 1, MPI_UINT64_T, MPI_MAX, exchange_communicator_, &request);
    if (const auto code = wait_if_started(start_code); code != MPI_SUCCESS)
      return abort_exchange("MPI_Iallreduce", code);
  }
  static const std::uint64_t max_fragment_bytes = testing::get_setting("MESSAGE_BYTES", INT_MAX);
  return run_rounds({member_ranks_.size(), max_rank_bytes, max_stream_bytes, max_fragment_bytes}, streams, wait,
                    run_unlocked);
}

ExchangeResult MpiCollectives::run_rounds(const RoundPlan& plan, const ExchangeStreams& streams, const Wait& wait,
                                          const RunUnlocked& run_unlocked) {
  const auto for_each_peer = [&](const Direction& direction, const auto& process_bytes) {
    run_unlocked([&] {
      for (std::size_t i = 0; i < member_ranks_.size(); ++i) {
        if (direction.counts[i] > 0)
          process_bytes(member_ranks_[i], direction.bytes.get() + direction.offsets[i], direction.counts[i]);
      }
    });
  };
  // Each step starts a round and then finishes the previous one, so one is in flight while the other is processed.
  for (std::uint64_t index = 0; index <= plan.get_round_count(); ++index) {
    if (index < plan.get_round_count()) {
      auto& [outgoing, incoming, request] = buffers_->rounds[index % 2];
      outgoing.plan_round(buffers_->outgoing_headers, plan, index);
      incoming.plan_round(buffers_->incoming_headers, plan, index);
      for_each_peer(outgoing, streams.fill);
      const int code = MPI_Ialltoallv(outgoing.bytes.get(), outgoing.counts.data(), outgoing.offsets.data(), MPI_BYTE,
                                      incoming.bytes.get(), incoming.counts.data(), incoming.offsets.data(), MPI_BYTE,
                                      exchange_communicator_, &request);
      testing::reach_fault_point("exchange-round");
      if (code != MPI_SUCCESS) return abort_exchange("MPI_Ialltoallv", code);
    }
    if (index == 0) continue;
    Round& previous = buffers_->rounds[(index - 1) % 2];
    if (const auto code = wait(previous.request); code != MPI_SUCCESS) return abort_exchange("MPI_Ialltoallv", code);
    for_each_peer(previous.incoming, streams.drain);
  }
  return {.complete = true};
}

bool MpiCollectives::wait_for_survivors([[maybe_unused]] const Wait& wait) {
#if defined(REKINDLE_HAS_ULFM)
  // The agreement completes despite dead members, and then returns an error.
  MPI_Request request = MPI_REQUEST_NULL;
  if (MPIX_Comm_iagree(parent_communicator_, &agreement_flag_, &request) == MPI_SUCCESS)
    return wait(request).has_value();
#endif
  return true;
}

std::size_t MpiCollectives::shrink() {
  exchange_communicator_ = MPI_COMM_NULL;  // not freed: an abandoned collective may still refer to it
#if defined(REKINDLE_HAS_ULFM)
  MPI_Comm survivors = MPI_COMM_NULL;
  const int code = MPIX_Comm_shrink(parent_communicator_, &survivors);
  if (code == MPI_SUCCESS) {
    set_communicator(survivors);
    return member_ranks_.size();
  }
  if (!is_process_failure(code)) log::error(format_mpi_error("MPIX_Comm_shrink", code));
#endif
  return 0;
}

}  // namespace rekindle::detail
