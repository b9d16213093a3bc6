#include "transport/mpi/point_to_point_channel.hpp"

#include <cassert>
#include <utility>

#include "common/testing.hpp"
#include "memory/buffer_pool.hpp"
#include "transport/mpi/error.hpp"

namespace rekindle::detail {
namespace {

/// Backpressure: while this much is received but unread, large messages wait at their senders.
constexpr std::uint64_t max_backlog_bytes = 64 << 20;
constexpr int min_throttled_bytes = 64 << 10;
/// At most two batches of sends to a rank are in flight. Unreceived sends would fill Open MPI's shared memory, after
/// which it leaks memory at every poll.
constexpr std::size_t sends_per_batch = 32;
constexpr std::size_t max_unconfirmed_sends = 2 * sends_per_batch;
/// A larger send waits for its receiver, so testing it at once would be wasted.
constexpr std::size_t max_eager_bytes = 4 << 10;

std::uint64_t get_total_bytes(const std::vector<SharedBytes>& buffers) {
  std::uint64_t total_bytes = 0;
  for (const SharedBytes& buffer : buffers) total_bytes += buffer.size;
  return total_bytes;
}

SharedBytes concatenate_chunks(std::vector<SharedBytes> chunks) {
  if (chunks.size() == 1) return std::move(chunks[0]);
  const Buffer buffer = buffer_pool::allocate(get_total_bytes(chunks));
  std::size_t size = 0;
  for (SharedBytes& chunk : chunks) {
    size += chunk.view().copy(buffer.get() + size, chunk.size);
    chunk = {};
  }
  return {{buffer, buffer.get()}, size};
}

}  // namespace

PointToPointChannel::PointToPointChannel(Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      max_chunk_bytes_(std::min<std::uint64_t>(1 << 30, testing::get_setting("MESSAGE_BYTES", 1 << 30))) {}

bool PointToPointChannel::check_call(const char* operation, int rank, int code) {
  if (code == MPI_SUCCESS) return true;
  if (is_process_failure(code)) return false;
  const std::string peer = rank == MPI_ANY_SOURCE ? "" : " with rank " + std::to_string(rank);
  errors_.try_emplace(rank, format_mpi_error(operation + peer, code));
  return false;
}

void PointToPointChannel::send(int rank, const Message& message, Tag tag) {
  assert(!message.empty() && (tag == message_end || tag == urgent_message_end));
  SendQueue& queue = send_queues_[rank];
  queue.unsent_bytes += get_total_bytes(message);
  for (const SharedBytes& fragment : message) {
    const Tag last_tag = &fragment == &message.back() ? tag : fragment_end;
    std::size_t offset = 0;
    do {
      SharedBytes bytes{{fragment.data, fragment.data.get() + offset},
                        std::min(fragment.size - offset, max_chunk_bytes_)};
      offset += bytes.size;
      Send send{rank, std::move(bytes), offset < fragment.size ? chunk : last_tag};
      if (queue.sends.empty() && queue.unconfirmed_count < max_unconfirmed_sends) {
        start_send(queue, std::move(send));
      } else {
        queue.sends.push_back(std::move(send));
      }
    } while (offset < fragment.size);
  }
}

void PointToPointChannel::send_control_message(int rank, ControlMessage message) {
  SendQueue& queue = send_queues_[rank];
  queue.unsent_bytes += sizeof message;
  start_send(queue, {rank, SharedBytes::from({reinterpret_cast<const char*>(&message), sizeof message}), control});
}

std::uint64_t PointToPointChannel::get_unsent_bytes(int rank) const {
  const auto queue = send_queues_.find(rank);
  return queue == send_queues_.end() ? 0 : queue->second.unsent_bytes;
}

void PointToPointChannel::start_queued_sends(SendQueue& queue) {
  const int rank = queue.sends.front().rank;
  for (; !queue.sends.empty() && queue.unconfirmed_count < max_unconfirmed_sends; queue.sends.pop_front())
    start_send(queue, std::move(queue.sends.front()));
  callbacks_.on_sends_started(rank);
}

void PointToPointChannel::start_send(SendQueue& queue, Send send) {
  send.is_synchronous = send.tag != control && ++queue.unconfirmed_count % sends_per_batch == 0;
  const auto send_function = send.is_synchronous ? MPI_Issend : MPI_Isend;
  const int code = send_function(send.bytes.data.get(), static_cast<int>(send.bytes.size), MPI_BYTE, send.rank,
                                 send.tag, MPI_COMM_WORLD, &send.request);
  if (!check_call("MPI_Isend", send.rank, code)) {
    queue.unsent_bytes -= send.bytes.size;
    leak_buffers(send.bytes);
  } else if (send.bytes.size > max_eager_bytes || send.is_synchronous || !test_send(queue, send)) {
    active_sends_.push_back(std::move(send));
  }
}

bool PointToPointChannel::test_send(SendQueue& queue, Send& send) {
  int is_done = 0;
  if (!check_call("MPI_Isend", send.rank, MPI_Test(&send.request, &is_done, MPI_STATUS_IGNORE))) {
    leak_buffers(send.bytes);
  } else if (is_done == 0) {
    return false;
  } else if (send.is_synchronous) {
    assert(queue.unconfirmed_count >= sends_per_batch);
    queue.unconfirmed_count -= sends_per_batch;
  }
  queue.unsent_bytes -= send.bytes.size;
  return true;
}

void PointToPointChannel::progress_sends() {
  for (auto send = active_sends_.begin(); send != active_sends_.end();) {
    SendQueue& queue = send_queues_[send->rank];
    const bool has_ended = test_send(queue, *send);
    if (!queue.sends.empty() && queue.unconfirmed_count < max_unconfirmed_sends) start_queued_sends(queue);
    send = has_ended ? active_sends_.erase(send) : std::next(send);
  }
}

bool PointToPointChannel::probe_messages() {
  if (!errors_.empty()) errors_.erase(MPI_ANY_SOURCE);
  bool has_matched = false;
  // A probe that finds nothing fetches new messages, but only the next probe matches them.
  for (int miss_count = 0; miss_count < 2;) {
    int is_found = 0;
    int size_bytes = 0;
    MPI_Message handle = MPI_MESSAGE_NULL;
    MPI_Status status;
    const int code = MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &is_found, &handle, &status);
    if (!check_call("MPI_Improbe", MPI_ANY_SOURCE, code)) break;
    if (is_found == 0) {
      ++miss_count;
      continue;
    }
    has_matched = true;
    MPI_Get_count(&status, MPI_BYTE, &size_bytes);
    if (!callbacks_.on_activity(status.MPI_SOURCE)) continue;
    if (status.MPI_TAG != control) {
      add_receive(status.MPI_SOURCE, {handle, size_bytes, static_cast<Tag>(status.MPI_TAG)});
      if (status.MPI_TAG >= message_end) break;
      miss_count = 0;
      continue;
    }
    ControlMessage message{};
    const int receive_code = MPI_Mrecv(&message, sizeof message, MPI_BYTE, &handle, MPI_STATUS_IGNORE);
    if (check_call("MPI_Mrecv", status.MPI_SOURCE, receive_code))
      callbacks_.on_control_message(status.MPI_SOURCE, message);
  }
  return has_matched;
}

void PointToPointChannel::add_receive(int rank, Receive receive) {
  // A message of one chunk usually completes at once, and then needs no queue.
  if (receive.tag < message_end || receive_queues_.contains(rank) || !test_receive(rank, receive, true))
    return receive_queues_[rank].receives.push_back(std::move(receive));
  TransportEvent event{.rank = rank};
  event.content.push_back(take_received_bytes(receive));
  enqueue_event(std::move(event), receive.tag == urgent_message_end);
}

SharedBytes PointToPointChannel::take_received_bytes(Receive& receive) {
  backlog_bytes_ -= receive.size_bytes;
  const char* const data = receive.buffer.get();
  return {{std::move(receive.buffer), data}, static_cast<std::size_t>(receive.size_bytes)};
}

bool PointToPointChannel::test_receive(int rank, Receive& receive, bool is_message_start) {
  if (receive.state == ReceiveState::matched) {
    if (may_throttle_ && is_message_start && receive.size_bytes >= min_throttled_bytes &&
        backlog_bytes_ >= max_backlog_bytes)
      return false;
    backlog_bytes_ += receive.size_bytes;
    receive.buffer = buffer_pool::allocate(receive.size_bytes);
    const int code = MPI_Imrecv(receive.buffer.get(), receive.size_bytes, MPI_BYTE, &receive.handle, &receive.request);
    receive.state = check_call("MPI_Imrecv", rank, code) ? ReceiveState::started : ReceiveState::failed;
  }
  if (receive.state == ReceiveState::failed) return false;
  int is_done = 0;
  if (check_call("MPI_Imrecv", rank, MPI_Test(&receive.request, &is_done, MPI_STATUS_IGNORE))) return is_done != 0;
  receive.state = ReceiveState::failed;
  return false;
}

bool PointToPointChannel::progress_receives(int rank, ReceiveQueue& queue) {
  for (; !queue.receives.empty(); queue.receives.pop_front()) {
    Receive& receive = queue.receives.front();
    if (!test_receive(rank, receive, queue.is_between_messages())) return false;
    queue.chunks.push_back(take_received_bytes(receive));
    if (receive.tag >= fragment_end) queue.fragments.push_back(concatenate_chunks(std::exchange(queue.chunks, {})));
    if (receive.tag >= message_end)
      enqueue_event({.rank = rank, .content = std::exchange(queue.fragments, {})}, receive.tag == urgent_message_end);
  }
  return queue.is_between_messages();
}

bool PointToPointChannel::progress(bool may_throttle) {
  may_throttle_ = may_throttle;
  const bool has_matched = probe_messages();
  for (auto entry = receive_queues_.begin(); entry != receive_queues_.end();) {
    entry = progress_receives(entry->first, entry->second) ? receive_queues_.erase(entry) : std::next(entry);
  }
  progress_sends();
  return has_matched;
}

void PointToPointChannel::remove_rank(int rank, std::string cause) {
  // Receives all pending messages first, because they may include the rank's crash report.
  while (progress(may_throttle_)) continue;

  const auto is_to_rank = [&](const Send& send) { return send.rank == rank; };
  for (const Send& send : active_sends_) {
    if (is_to_rank(send)) leak_buffers(send.bytes);
  }
  std::erase_if(active_sends_, is_to_rank);
  send_queues_.erase(rank);
  for (Receive& receive : receive_queues_[rank].receives) {
    if (receive.state == ReceiveState::matched) continue;
    backlog_bytes_ -= receive.size_bytes;
    leak_buffers(std::move(receive.buffer));
  }
  receive_queues_.erase(rank);
  errors_.erase(rank);
  push_event({TransportEvent::rank_lost, rank, std::move(cause)});
}

void PointToPointChannel::enqueue_event(TransportEvent event, bool is_urgent) {
  backlog_bytes_ += get_total_bytes(event.content);
  urgent_message_count_ += is_urgent ? 1 : 0;
  events_.emplace_back(std::move(event), is_urgent);
}

std::optional<TransportEvent> PointToPointChannel::pop_event() {
  if (events_.empty()) return std::nullopt;
  auto [event, is_urgent] = std::move(events_.front());
  events_.pop_front();
  assert(backlog_bytes_ >= get_total_bytes(event.content));
  backlog_bytes_ -= get_total_bytes(event.content);
  urgent_message_count_ -= is_urgent ? 1 : 0;
  return std::move(event);
}

}  // namespace rekindle::detail
