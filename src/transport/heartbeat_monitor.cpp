#include "transport/heartbeat_monitor.hpp"

#include <algorithm>
#include <utility>

namespace rekindle::detail {
namespace {

constexpr double max_heartbeat_interval_seconds = 2;

}  // namespace

HeartbeatMonitor::HeartbeatMonitor(RankTree tree, int rank, double timeout_seconds, Callbacks callbacks)
    : tree_(std::move(tree)),
      rank_(rank),
      position_(rank == 0 ? RankTree::root : tree_.get_position(rank)),
      timeout_seconds_(timeout_seconds),
      callbacks_(std::move(callbacks)),
      peers_(tree_.size()) {
  update_children();
}

void HeartbeatMonitor::update_children() {
  children_.clear();
  for (Position position = position_ + 1; position < tree_.get_subtree_end(position_);) {
    const int rank = tree_.get_rank(position);
    const Peer& peer = peers_[rank];
    if (!peer.is_dead && !peer.is_disconnected) children_.push_back(rank);
    position = peer.is_dead && !peer.is_disconnected ? position + 1 : tree_.get_subtree_end(position);
  }
}

int HeartbeatMonitor::get_parent(int rank) const {
  do {
    rank = tree_.get_rank(tree_.get_parent(tree_.get_position(rank)));
  } while (rank != 0 && peers_[rank].is_dead);
  return rank;
}

void HeartbeatMonitor::remove_rank(int rank) {
  peers_[rank].is_dead = true;
  update_children();
}

void HeartbeatMonitor::handle_message(int sender, ControlMessage message) {
  if (message.kind == ControlMessage::Kind::heartbeat) {
    unacknowledged_ranks_.push_back(sender);
  } else if (message.kind == ControlMessage::Kind::timeout_report) {
    handle_timeout(message.rank);
  } else if (message.kind == ControlMessage::Kind::disconnection) {
    peers_[sender].is_disconnected = true;
    has_ancestor_disconnected_ |= sender == 0 || tree_.get_position(sender) < position_;
    update_children();
  }
}

void HeartbeatMonitor::handle_timeout(int rank) {
  if (std::exchange(peers_[rank].is_reported, true)) return;
  const ControlMessage report{ControlMessage::Kind::timeout_report, rank};
  if (rank_ != 0 && rank != 0) return callbacks_.send(0, report);
  if (rank == 0) {
    for (const int child : children_) callbacks_.send(child, report);
  }
  callbacks_.on_timeout(rank);
}

void HeartbeatMonitor::advance_time(double elapsed_seconds) {
  if (timeout_seconds_ == 0) return;
  for (const int rank : std::exchange(unacknowledged_ranks_, {})) {
    if (!peers_[rank].is_dead) callbacks_.send(rank, {ControlMessage::Kind::heartbeat_ack});
  }
  for (const int child : children_) {
    peers_[child].silent_seconds += elapsed_seconds;
    if (peers_[child].silent_seconds > timeout_seconds_) handle_timeout(child);
  }
  seconds_since_heartbeat_ += elapsed_seconds;
  const bool is_due = seconds_since_heartbeat_ >= std::min(max_heartbeat_interval_seconds, timeout_seconds_ / 8);
  if (is_due) seconds_since_heartbeat_ = 0;
  if (!peers_[0].is_dead) check_ancestors(elapsed_seconds, is_due);
}

void HeartbeatMonitor::check_ancestors(double elapsed_seconds, bool is_heartbeat_due) {
  bool is_expected_to_respond = true;
  for (int ancestor = rank_; ancestor != 0;) {
    ancestor = get_parent(ancestor);
    double& silent_seconds = peers_[ancestor].silent_seconds;
    silent_seconds = is_expected_to_respond ? silent_seconds + elapsed_seconds : 0;
    if (is_expected_to_respond && is_heartbeat_due) callbacks_.send(ancestor, {ControlMessage::Kind::heartbeat});
    is_expected_to_respond = silent_seconds > timeout_seconds_;
  }
  if (rank_ != 0 && is_expected_to_respond) handle_timeout(0);
}

bool HeartbeatMonitor::is_needed() const {
  const Peer& driver = peers_[0];
  return rank_ != 0 && timeout_seconds_ > 0 && !children_.empty() && !has_ancestor_disconnected_ && !driver.is_dead &&
         !driver.is_reported;
}

void HeartbeatMonitor::announce_disconnection() {
  if (timeout_seconds_ == 0 || peers_[0].is_dead || peers_[0].is_reported) return;
  const ControlMessage message{ControlMessage::Kind::disconnection};
  for (const int child : children_) callbacks_.send(child, message);
  if (rank_ != 0 && !has_ancestor_disconnected_) callbacks_.send(get_parent(rank_), message);
}

}  // namespace rekindle::detail
