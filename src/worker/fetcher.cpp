#include "worker/fetcher.hpp"

#include <fmt/format.h>

#include "common/testing.hpp"
#include "memory/memory_manager.hpp"
#include "protocol/current_failure.hpp"
#include "worker/chunks.hpp"

namespace rekindle::detail {
namespace {

constexpr std::size_t max_active_transfer_count = 16;

}  // namespace

void Fetcher::start(const command::Fetch& fetch, std::span<const Assignment> assignments) {
  steps_.add_work(fetch.step_id, 1);
  const auto active = fetches_.insert(fetches_.end(), {fetch, {.step_id = fetch.step_id}});
  for (const Assignment& assignment : assignments) {
    if (assignment.source == no_worker) active->partitions.insert(assignment.range);
  }
  std::vector<PartitionRange> bucket_ranges;
  for (const auto [begin, end] : active->partitions)
    bucket_ranges.push_back({begin * fetch.buckets_per_partition, end * fetch.buckets_per_partition});
  for (const auto& [worker, range, source] : assignments) {
    if (source == no_worker) continue;
    const transfer::Request request{++last_transfer_id_, fetch.predecessor_id, fetch.node_id, {range.begin},
                                    range.end,           bucket_ranges};
    transfers_.emplace(request.transfer_id, ActiveTransfer{active, source, range, request});
    ++active->missing_source_count;
  }
  start_queued_transfers();
}

void Fetcher::start_queued_transfers() {
  auto next = transfers_.upper_bound(last_started_id_);
  for (std::size_t count = std::distance(transfers_.begin(), next);
       next != transfers_.end() && count < max_active_transfer_count; ++count) {
    last_started_id_ = next->first;
    send_request(next++->second);
  }
}

void Fetcher::send_request(const ActiveTransfer& active) {
  if (active.source == self_) {
    waiting_requests_.emplace_back(self_, active.request);
    return;
  }
  MessageWriter writer;
  writer.add_values(MessageKind::transfer);
  writer.add(Transfer(active.request));
  send_(active.source, writer.take_message(), false);
}

void Fetcher::receive(WorkerId sender, const Message& message) {
  MessageReader reader(message);
  reader.take_value<MessageKind>();
  Transfer received = reader.take_transfer();
  if (auto* request = std::get_if<transfer::Request>(&received)) {
    waiting_requests_.emplace_back(sender, std::move(*request));
    return;
  }
  auto& chunk = std::get<transfer::Chunk>(received);
  Block slices = unpack_slices(chunk);
  accept_chunk(std::move(chunk), std::move(slices));
}

void Fetcher::serve_request(WorkerId receiver, const transfer::Request& request) {
  static const std::uint64_t max_chunk_bytes = testing::get_setting("MESSAGE_BYTES", 2 << 20);
  transfer::Chunk chunk{.transfer_id = request.transfer_id};
  Block slices;
  if (steps_.get_status(request.predecessor_id) == StepSequencer::Status::complete) {
    slices = select_slices(request, catalog_, receiver == self_ ? ~std::uint64_t{0} : max_chunk_bytes, chunk);
    if (!chunk.is_available)
      chunk.failure = {fmt::format("rank {} was asked for partitions that it does not store", self_)};
  }
  if (receiver == self_) return accept_chunk(std::move(chunk), std::move(slices));
  testing::reach_fault_point("serve");
  try {
    pack_slices(slices, chunk);
  } catch (...) {
    chunk = {.transfer_id = request.transfer_id, .failure = describe_current_exception()};
  }
  MessageWriter writer;
  writer.add_values(MessageKind::transfer);
  writer.add(Transfer(std::move(chunk)));
  send_(receiver, writer.take_message(), false);
}

void Fetcher::accept_chunk(transfer::Chunk chunk, Block slices) {
  const auto found = transfers_.find(chunk.transfer_id);
  if (found == transfers_.end()) return;
  ActiveTransfer& active = found->second;
  reply::Fetched& outcome = active.fetch->outcome;
  outcome.failure = std::move(chunk.failure);
  const std::uint64_t spilled_before = MemoryManager::get_thread_spilled_bytes();
  try {
    MemoryManager::get_instance().evict_until_available(0);
  } catch (...) {
    outcome.failure = describe_current_exception();
  }
  if (!chunk.is_available || outcome.failure) return end_fetch(active.fetch, true);
  outcome.spilled_bytes += MemoryManager::get_thread_spilled_bytes() - spilled_before;
  outcome.received_bytes += active.source != self_ ? count_block_bytes(slices) : 0;

  auto next_slice = std::make_move_iterator(slices.begin());
  for (const transfer::BlockHeader& header : chunk.blocks) {
    if (active.entries.empty() || active.entries.back().first != header.partition)
      active.entries.emplace_back(header.partition, StoredBlock{Block(), false, header.checksum});
    StoredBlock& stored = active.entries.back().second;
    // The source may evict a block between two chunks, and restore it later.
    if (header.is_evicted) stored = {std::nullopt, true, header.checksum};
    if (stored.block) stored.block->insert(stored.block->end(), next_slice, next_slice + header.slice_count);
    next_slice += header.slice_count;
  }
  if (chunk.next) {
    active.request.start = *chunk.next;
    return send_request(active);
  }
  complete_transfer(active);
  transfers_.erase(found);
}

void Fetcher::complete_transfer(ActiveTransfer& active) {
  ActiveFetch& fetch = *active.fetch;
  --fetch.missing_source_count;
  if (fetch.command.target_id == 0)
    return catalog_.replace(fetch.command.node_id, active.range, std::move(active.entries));
  for (auto& [map, stored] : active.entries) {
    for (Slice& slice : stored.block.value()) fetch.shuffle_blocks.push_back({map, std::move(slice)});
  }
}

void Fetcher::end_fetch(std::list<ActiveFetch>::iterator fetch, bool sends_reply) {
  std::erase_if(transfers_, [&](const auto& entry) { return entry.second.fetch == fetch; });
  steps_.end_work(fetch->command.step_id, 1, fetch->outcome.complete);
  if (sends_reply) replies_.push_back(std::move(fetch->outcome));
  fetches_.erase(fetch);
}

void Fetcher::cancel(StepId step_id) {
  for (auto fetch = fetches_.begin(); fetch != fetches_.end();) {
    if (const auto current = fetch++; current->command.step_id == step_id) end_fetch(current, false);
  }
}

std::vector<reply::Fetched> Fetcher::advance() {
  const auto is_ready = [&](const auto& waiting) {
    return steps_.get_status(waiting.second.predecessor_id) != StepSequencer::Status::pending;
  };
  while (true) {
    start_queued_transfers();
    const auto found = std::ranges::find_if(waiting_requests_, is_ready);
    if (found == waiting_requests_.end()) break;
    const auto [receiver, request] = std::move(*found);
    waiting_requests_.erase(found);
    serve_request(receiver, request);
  }
  for (auto next = fetches_.begin(); next != fetches_.end();) {
    const auto fetch = next++;
    if (fetch->missing_source_count > 0) continue;
    store_shuffled_blocks(catalog_, fetch->command.target_id, fetch->partitions, fetch->command.buckets_per_partition,
                          std::move(fetch->shuffle_blocks));
    fetch->outcome.complete = true;
    end_fetch(fetch, true);
  }
  return std::exchange(replies_, {});
}

}  // namespace rekindle::detail
