#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "protocol/rank_tree.hpp"

namespace rekindle::detail {

/// A message between the transports of two ranks. It is not ordered with other messages.
struct ControlMessage {
  enum class Kind : std::int32_t {
    /// To an ancestor.
    heartbeat,
    heartbeat_ack,
    /// `rank` has timed out. Goes to the driver, or down the tree if `rank` is the driver.
    timeout_report,
    /// The sender sends no more heartbeats. If it is a descendant, neither does its subtree.
    disconnection,
    /// Asks for SIGKILL to `rank`, which is on the receiver's host.
    eviction_request,
  };
  Kind kind;
  std::int32_t rank = 0;
};

/// Detects unresponsive ranks along a `RankTree`, in which dead ranks are bypassed. A rank monitors its children, and
/// acknowledges any heartbeat. While its parent is unresponsive, it also sends heartbeats to the next ancestor, and so
/// on up to the driver. It has no clock, threads or MPI.
class HeartbeatMonitor {
 public:
  struct Callbacks {
    std::function<void(int receiver, ControlMessage)> send;
    /// Called at most once for each rank: on the driver for a worker, and on a worker for the driver.
    std::function<void(int rank)> on_timeout;
  };
  /// A `timeout_seconds` of 0 disables heartbeats.
  HeartbeatMonitor(RankTree tree, int rank, double timeout_seconds, Callbacks callbacks);

  /// Any message counts as a heartbeat.
  void record_activity(int rank) { peers_[rank].silent_seconds = 0; }
  void handle_message(int sender, ControlMessage message);
  /// Bypasses a dead rank.
  void remove_rank(int rank);
  void advance_time(double elapsed_seconds);

  /// Whether a child still needs this worker to monitor it.
  bool is_needed() const;
  /// Tells the parent and the children that this rank's heartbeats end.
  void announce_disconnection();

 private:
  using Position = RankTree::Position;
  struct Peer {
    /// Advances only while this rank expects messages from the peer.
    double silent_seconds = 0;
    bool is_dead = false;
    bool is_disconnected = false;
    bool is_reported = false;
  };

  void update_children();
  /// The nearest live ancestor of a worker, or the driver.
  int get_parent(int rank) const;
  void check_ancestors(double elapsed_seconds, bool is_heartbeat_due);
  void handle_timeout(int rank);

  const RankTree tree_;
  const int rank_;
  const Position position_;
  const double timeout_seconds_;
  const Callbacks callbacks_;
  /// By rank.
  std::vector<Peer> peers_;
  /// The nearest live descendants, without those that have disconnected.
  std::vector<int> children_;
  /// The senders of the heartbeats since the last `advance_time`.
  std::vector<int> unacknowledged_ranks_;
  double seconds_since_heartbeat_ = 0;
  bool has_ancestor_disconnected_ = false;
};

}  // namespace rekindle::detail
