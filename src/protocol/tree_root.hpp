#pragma once

#include <list>

#include "protocol/envelope.hpp"

namespace rekindle::detail {

/// The driver's end of the tree of ranks: a state machine with no MPI, threads or clocks. Each live worker receives its
/// commands exactly once and in order, and so does the driver each worker's replies, whichever other workers die.
///
/// An envelope is kept until its receivers have acknowledged it, and is sent again around a lost inner node.
class TreeRoot {
 public:
  TreeRoot(std::shared_ptr<const RankTree> tree, SendMessage send);

  /// Queues a command. `encoded`, if not empty, replaces the encoding of `multicast.command`.
  void add(Multicast multicast, Message encoded = {});
  /// Sends the queued commands.
  void flush();
  /// Calls `on_reply(worker, reply)` for each reply in `message` that is not a duplicate. It may move from `reply`.
  template <class OnReply>
  void receive(const Message& message, OnReply on_reply) {
    MessageReader reader(message);
    reader.take_value<MessageKind>();
    reader.take_value<std::uint64_t>();
    for (Reply reply; !reader.empty();) {
      const auto header = reader.take_value<BatchHeader>();
      MessageReader batch = reader.take_nested();
      if (!accept_batch(header)) continue;
      while (!batch.empty()) {
        batch.take_reply(reply);
        on_reply(tree_->get_rank(header.position), reply);
      }
    }
  }
  void on_worker_lost(WorkerId worker);

 private:
  struct OwnedEnvelope {
    Envelope envelope;
    /// The bytes that its sections refer to.
    std::vector<Message> commands = {};
    /// The receivers that are not children of the root and have not acknowledged it.
    RangeSet unacknowledged = {};
  };

  bool accept_batch(const BatchHeader& header);
  void convert_to_positions(Multicast& multicast) const;
  void discard_acknowledged();
  /// Sends `envelope` to its receivers within `positions`.
  void send_envelope(const Envelope& envelope, PartitionRange positions, bool is_urgent);

  std::shared_ptr<const RankTree> tree_;
  SendMessage send_;
  /// The positions whose parent in the initial tree is the root.
  RangeSet child_positions_;
  TreeState state_;
  /// By position, the last envelope that the worker has acknowledged.
  std::vector<std::uint64_t> acknowledged_;
  OwnedEnvelope queued_;
  /// A queued command cannot be relayed, because an ancestor of its receiver may be blocked in a collective.
  bool has_unrelayable_command_ = false;
  bool has_urgent_command_ = false;
  std::list<OwnedEnvelope> retained_;
  std::uint64_t last_sequence_number_ = 0;
};

}  // namespace rekindle::detail
