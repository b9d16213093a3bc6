#pragma once

#include <set>
#include <unordered_map>

#include "scheduler/rdd_node.hpp"

namespace rekindle::detail {

class WorkerRegistry;

/// In the order of sending.
using Commands = std::vector<Multicast>;

/// The lineage and the locations of its blocks. Emits `command::Drop` for a node as soon as it is no longer live.
/// All traversals use an explicit stack, because a lineage may be arbitrarily deep.
class Graph {
 public:
  explicit Graph(Commands& commands) : commands_(commands) {}

  /// The node starts with one handle. Its id must exceed those of its parents.
  void add(RddNode new_node);
  /// Adds a handle.
  void retain(NodeId node_id);
  /// Removes a handle. A node without handles and children is removed.
  void release(NodeId node_id);
  void set_storage_level(NodeId node_id, StorageLevel level);
  /// Gives the node new dependencies and a new definition.
  void redefine(NodeId node_id, std::vector<Dependency> dependencies);

  RddNode& at(NodeId node_id) { return nodes_.at(node_id); }
  const RddNode& at(NodeId node_id) const { return nodes_.at(node_id); }
  /// Null if the node has been removed.
  RddNode* find(NodeId node_id);
  /// Null unless the node is live.
  RddNode* find_live(NodeId node_id);
  std::size_t size() const { return nodes_.size(); }

  /// Creates `node.block_locations` on first use. `node` must be live.
  BlockLocations& get_block_locations(RddNode& node);
  /// The number of nodes that have `block_locations`.
  std::size_t get_resident_node_count() const { return resident_node_ids_.size(); }
  /// Emits `command::Define` for those of `workers` that lack the definition.
  void define_on_workers(RddNode& node, RangeSet workers);
  /// Call before `workers` may store a block of `node`, so that they receive the node's `command::Drop`.
  void register_workers(RddNode& node, const RangeSet& workers);
  void add_block_locations(RddNode& node, std::span<const Assignment> locations);
  /// Unpins the parents of `node`, which must be complete and have all its replicas.
  void mark_replicated(RddNode& node, bool is_recovery_point);
  /// Drops the blocks of `node`, unless `node.is_persistent()`.
  void discard_unless_persistent(RddNode& node);
  /// Drops the blocks of all shuffles in the node's lineage, unless that lineage is truncated.
  void discard_shuffles(NodeId node_id);
  /// Removes a lost worker's blocks. Returns the replicated nodes that are still complete, but may lack replicas.
  std::vector<NodeId> remove_worker(WorkerId worker);

  /// As `Checksums::record_or_verify`, and accounts for the memory.
  std::optional<PartitionRange> record_checksums(RddNode& node, std::vector<RangeChecksum> computed);
  /// Accounts for memory that the driver holds while `node` exists. `bytes` is negative when memory is freed.
  void add_retained_bytes(RddNode& node, std::int64_t bytes);
  std::int64_t get_live_bytes() const { return live_bytes_; }
  /// The memory of the nodes that are not live, which serve only to recover from the loss of both replicas.
  std::int64_t get_history_bytes() const { return total_bytes_ - live_bytes_; }
  /// Truncates the lineage of replicated nodes, newest first, until `get_history_bytes()` is at most `max_bytes`.
  void truncate_history(std::int64_t max_bytes);

  /// Recomputes all counts and asserts that they match. Does nothing with `NDEBUG`. Skips calls on a large graph, so
  /// that the amortised cost of a call is bounded.
  void check_invariants(const WorkerRegistry& workers);

  /// The ids of the nodes that have been removed. The caller consumes them.
  std::vector<NodeId> removed_node_ids;

 private:
  void drop_blocks(RddNode& node, bool keep_definition);
  void clear_replicated(RddNode& node);
  void replace_dependencies(RddNode& node, std::vector<Dependency> dependencies);
  /// Derives `start.liveness` from its pin count, and propagates the change to its ancestors.
  void update_liveness(RddNode& start);
  void remove_if_unreferenced(NodeId start_id);
  void inherit_lineage_state(RddNode& node) const;

  Commands& commands_;
  std::unordered_map<NodeId, RddNode> nodes_;
  std::set<NodeId> resident_node_ids_;
  std::int64_t total_bytes_ = 0;
  std::int64_t live_bytes_ = 0;
  std::size_t skipped_check_count_ = 0;
};

}  // namespace rekindle::detail
