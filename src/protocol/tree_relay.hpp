#pragma once

#include <deque>
#include <map>

#include "protocol/envelope.hpp"

namespace rekindle::detail {

/// A worker's node in the tree of ranks, and the counterpart of `TreeRoot`. It forwards commands, and combines its
/// subtree's replies into one message once the subtree is idle, or after a short delay. Not thread-safe.
class TreeRelay {
 public:
  TreeRelay(std::shared_ptr<const RankTree> tree, WorkerId worker, SendMessage send);

  /// Forwards a message of `MessageKind::commands`, and returns this worker's commands in it, unless it has had them.
  std::vector<Delivery> receive_commands(const Message& message);
  /// Buffers a child's message of `MessageKind::replies`.
  void receive_replies(WorkerId child, const Message& message);

  void add_reply(const Reply& reply) { replies_.add(reply); }
  bool has_buffered_replies() const { return replies_.size_bytes() + forwarded_.size_bytes() > 0; }
  /// Sends what is due. Call after each event, and every few milliseconds. The worker is idle if it has replied to all
  /// its commands.
  void update(bool is_worker_idle, double now);
  /// Sends all buffered replies to the parent.
  void flush() { send_to_parent(false); }
  /// Sends this worker's replies to the driver itself, so that they wait for no ancestor and precede its own loss.
  void flush_directly();

 private:
  struct RetainedBatch {
    BatchHeader header;
    Message replies;
  };

  void update_state(TreeState state);
  bool has_live_ancestor() const { return parent_ != RankTree::root; }
  void send_to_parent(bool is_subtree_idle);
  /// Moves `replies_` into a batch, and appends that to `writer`.
  void write_batch(MessageWriter& writer, bool is_retained);

  std::shared_ptr<const RankTree> tree_;
  RankTree::Position position_;
  SendMessage send_;
  /// The nearest ancestor that is not known to be lost.
  RankTree::Position parent_;
  RangeSet lost_positions_;

  std::uint64_t last_received_number_ = 0;
  /// Of the last envelope that had commands for this worker.
  std::uint64_t last_delivered_number_ = 0;
  bool is_last_envelope_direct_ = false;
  /// The driver waits for the acknowledgement of a direct envelope.
  bool needs_acknowledgement_ = false;
  /// The parent waits for this subtree to become idle.
  bool is_parent_waiting_ = false;
  /// The children that this node waits for, each with the number of its last envelope.
  std::map<RankTree::Position, std::uint64_t> busy_children_;

  MessageWriter replies_;
  /// Batches that wait to be sent to the parent.
  MessageWriter forwarded_;
  /// When `update` first saw the buffered replies.
  std::optional<double> buffering_start_;
  std::uint32_t batch_count_ = 0;
  std::uint32_t acknowledged_batch_count_ = 0;
  /// Until the driver has acknowledged this many batches, later ones go directly too, so that none overtakes another.
  std::uint32_t direct_batch_count_ = 0;
  /// The unacknowledged batches that were sent through another worker.
  std::deque<RetainedBatch> retained_;
  std::size_t retained_bytes_ = 0;
};

}  // namespace rekindle::detail
