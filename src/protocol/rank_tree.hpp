#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rekindle::detail {

/// The rank of a worker; 0 when driver and worker share a process.
using WorkerId = std::int32_t;

struct WorkerInfo {
  WorkerId id = 0;
  std::string host;
  bool spare = false;
};

/// The fixed tree of the driver and all workers, along which commands, replies and heartbeats travel. Exactly one edge
/// enters each host other than the driver's. Nodes are numbered in preorder, so a subtree is a range of positions.
class RankTree {
 public:
  using Position = std::uint32_t;
  /// The driver's position.
  static constexpr Position root = 0;

  /// `workers` is sorted by id, and not empty. A node has up to `fan_out` children on its host, and as many on others.
  RankTree(const std::string& driver_host, const std::vector<WorkerInfo>& workers, std::size_t fan_out);
  /// With the default fan-out, under which up to 16 workers are all children of the driver or of their host's leader.
  RankTree(const std::string& driver_host, const std::vector<WorkerInfo>& workers);

  /// The number of nodes, including the driver.
  Position size() const { return static_cast<Position>(nodes_.size()); }
  Position get_position(WorkerId worker) const { return positions_[worker]; }
  WorkerId get_rank(Position position) const { return nodes_[position].rank; }
  Position get_parent(Position position) const { return nodes_[position].parent; }
  /// The position after the last descendant. The first child is `position + 1`, and each further one is at the end of
  /// its predecessor's subtree.
  Position get_subtree_end(Position position) const { return nodes_[position].subtree_end; }
  /// Whether positions increase with worker ids, as they do if each host has consecutive ranks.
  bool is_in_rank_order() const { return is_in_rank_order_; }

 private:
  struct Node {
    WorkerId rank;
    Position parent;
    Position subtree_end;
  };
  class Builder;

  std::vector<Node> nodes_;
  /// By worker id.
  std::vector<Position> positions_;
  bool is_in_rank_order_ = true;
};

}  // namespace rekindle::detail
