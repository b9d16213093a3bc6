#pragma once

#include <deque>
#include <list>

#include "transport/heartbeat_monitor.hpp"
#include "transport/mpi/mpi.hpp"
#include "transport/transport.hpp"

namespace rekindle::detail {

/// Point-to-point messages of any size on `MPI_COMM_WORLD`, which is never revoked. Not thread-safe.
class PointToPointChannel {
 public:
  /// Each fragment of a message is split into chunks, one per MPI send. The first four tags state what ends with the
  /// chunk. The last marks a `ControlMessage`.
  enum Tag { chunk, fragment_end, message_end, urgent_message_end, control };

  struct Callbacks {
    /// Called for every chunk, which is ignored if it returns false.
    std::function<bool(int rank)> on_activity;
    std::function<void(int rank, ControlMessage)> on_control_message;
    /// Called when `progress` has started sends to `rank` that were queued.
    std::function<void(int rank)> on_sends_started;
  };
  explicit PointToPointChannel(Callbacks callbacks);

  /// `tag` is that of the last chunk.
  void send(int rank, const Message& message, Tag tag);
  /// Bypasses the queue of `rank`.
  void send_control_message(int rank, ControlMessage message);
  /// Returns whether it has matched a message, in which case more may be pending. If `may_throttle`, large messages
  /// wait at their senders while too many bytes are received but unread.
  bool progress(bool may_throttle);
  /// Abandons the transfers with a dead rank, and enqueues the event for its loss.
  void remove_rank(int rank, std::string cause);
  void push_event(TransportEvent event) { enqueue_event(std::move(event), false); }
  std::optional<TransportEvent> pop_event();

  /// The first error of MPI on a transfer with each rank that is not known to be dead, or under `MPI_ANY_SOURCE` that
  /// of the latest probe. The transfer is lost. Errors that report a dead rank are not listed.
  const std::map<int, std::string>& get_errors() const { return errors_; }

  std::uint64_t get_unsent_bytes(int rank) const;
  bool has_events() const { return !events_.empty(); }
  bool has_urgent_message() const { return urgent_message_count_ > 0; }
  bool is_sending() const { return !active_sends_.empty(); }
  bool is_transferring() const { return !active_sends_.empty() || !receive_queues_.empty(); }

 private:
  struct Send {
    int rank;
    SharedBytes bytes;
    Tag tag;
    /// Completes only once `rank` has matched it, and therefore all earlier sends.
    bool is_synchronous = false;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct SendQueue {
    /// Those that have not started.
    std::list<Send> sends;
    /// The size of `sends` and of the active sends to the same rank.
    std::uint64_t unsent_bytes = 0;
    /// The sends that have started since the last completed synchronous one.
    std::size_t unconfirmed_count = 0;
  };

  enum class ReceiveState : std::uint8_t {
    matched,
    /// It has a buffer, which counts towards `backlog_bytes_`.
    started,
    /// It keeps its buffer, and blocks its queue until `remove_rank`.
    failed,
  };
  struct Receive {
    MPI_Message handle;
    int size_bytes;
    Tag tag;
    ReceiveState state = ReceiveState::matched;
    std::shared_ptr<char[]> buffer = {};
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct ReceiveQueue {
    std::deque<Receive> receives;
    /// Of the incomplete fragment.
    std::vector<SharedBytes> chunks;
    /// Of the incomplete message.
    Message fragments;

    bool is_between_messages() const { return chunks.empty() && fragments.empty(); }
  };

  /// Returns whether `code` is `MPI_SUCCESS`. Records any other code, unless it reports a dead rank.
  bool check_call(const char* operation, int rank, int code);
  /// Adds `send` to `active_sends_`, unless it ends at once.
  void start_send(SendQueue& queue, Send send);
  /// Returns whether `send` has completed or failed, and if so removes it from the counts of `queue`.
  bool test_send(SendQueue& queue, Send& send);
  void start_queued_sends(SendQueue& queue);
  void progress_sends();
  /// Returns whether it has matched a message.
  bool probe_messages();
  void add_receive(int rank, Receive receive);
  /// Returns whether `receive` has completed. Does not start it if it must be throttled.
  bool test_receive(int rank, Receive& receive, bool is_message_start);
  SharedBytes take_received_bytes(Receive& receive);
  /// Returns whether nothing from `rank` remains in flight.
  bool progress_receives(int rank, ReceiveQueue& queue);
  void enqueue_event(TransportEvent event, bool is_urgent);

  Callbacks callbacks_;
  std::size_t max_chunk_bytes_;
  std::list<Send> active_sends_;
  std::map<int, SendQueue> send_queues_;
  std::map<int, ReceiveQueue> receive_queues_;
  /// Each with whether it is urgent.
  std::deque<std::pair<TransportEvent, bool>> events_;
  std::map<int, std::string> errors_;
  std::size_t urgent_message_count_ = 0;
  /// The size of the started receives and of the messages in `events_`.
  std::uint64_t backlog_bytes_ = 0;
  bool may_throttle_ = true;
};

}  // namespace rekindle::detail
