#pragma once

#include <functional>

#include "protocol/encoding.hpp"

// The messages on the tree of ranks. Workers are identified by their positions in it.
namespace rekindle::detail {

/// Sends a message without blocking. An urgent one aborts the receiver's active exchange.
using SendMessage = std::function<void(int rank, Message message, bool is_urgent)>;

/// Commands that travel down the tree together. Each edge carries only what its subtree needs.
struct Envelope {
  struct Section {
    /// One encoded command, or nothing. The envelope's owner keeps the bytes alive.
    MessageReader command;
    RangeSet positions;
    /// Sorted by position, which replaces the worker.
    std::vector<Assignment> assignments = {};
    /// Whether the receivers reply, so that their ancestors should wait for them.
    bool expects_replies = false;
  };

  /// Increases with each envelope that the driver creates. A repeated envelope keeps its number.
  std::uint64_t sequence_number = 0;
  /// The driver sends it to each receiver itself, and the receiver replies in the same way.
  bool is_direct = false;
  std::vector<Section> sections = {};
};

/// What the driver knows when it sends an envelope.
struct TreeState {
  /// The positions of the lost workers, whose children are attached to their nearest live ancestor.
  RangeSet lost_positions = {};
  /// For the positions from `first_position` on, the number of reply batches that the driver has accepted.
  std::vector<std::uint32_t> batch_counts = {};
  RankTree::Position first_position = 0;
};

/// The part of an envelope for the positions in `subtree`, or an empty message if it has no receiver there.
Message encode_envelope(const Envelope& envelope, const TreeState& state, PartitionRange subtree);
/// The result refers to `message`.
std::pair<Envelope, TreeState> decode_envelope(const Message& message);

/// Calls `visit(child, subtree)` for each live child of `parent`, and for the nearest live descendants of a lost one.
template <class Visit>
void for_each_live_child(const RankTree& tree, RankTree::Position parent, const RangeSet& lost_positions, Visit visit) {
  for (RankTree::Position child = parent + 1; child < tree.get_subtree_end(parent);) {
    if (lost_positions.contains(make_unit_range(child))) {
      ++child;
    } else {
      visit(child, PartitionRange{child, tree.get_subtree_end(child)});
      child = tree.get_subtree_end(child);
    }
  }
}

/// Precedes one worker's batch of replies in a message that travels up the tree. Such a message holds its kind, the
/// sequence number of the last envelope after which the sender's subtree has become idle, or else 0, and any batches.
struct BatchHeader {
  /// The last envelope whose commands the worker has received.
  std::uint64_t sequence_number = 0;
  RankTree::Position position = 0;
  /// The number of the worker's earlier batches.
  std::uint32_t batch_index = 0;
};

}  // namespace rekindle::detail
