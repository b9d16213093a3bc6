// The invariants of `Graph` that span several nodes, or all partitions of a node.
#include <cassert>

#include "scheduler/graph.hpp"
#include "scheduler/worker_registry.hpp"

namespace rekindle::detail {

#if defined(NDEBUG)

void Graph::check_invariants(const WorkerRegistry&) {}

#else

namespace {

/// A graph of N nodes is checked at every (N / `checked_nodes_per_call`)th call, so that a long loop stays linear.
constexpr std::size_t checked_nodes_per_call = 64;

struct EdgeCounts {
  std::uint32_t child_count = 0;
  std::uint32_t pin_count = 0;
};

void check_node_state(const RddNode& node, EdgeCounts edges) {
  assert(node.child_count == edges.child_count);
  assert(node.pin_count == node.handle_count + edges.pin_count);
  assert(node.handle_count + node.child_count > 0);
  assert(node.is_live() == (node.pin_count > 0));
  assert(node.is_live() || !(node.block_locations || node.is_replicated || node.is_recovery_point));
  assert((node.liveness == Liveness::live) == (node.is_replicated && !node.is_recompute_dependency));
  assert(!node.is_replicated || (node.is_complete() && node.is_stored()));
  assert(!node.is_lineage_truncated() || node.dependencies.empty());
}

void check_block_locations(const RddNode& node, const WorkerRegistry& workers) {
  const BlockLocations& locations = *node.block_locations;
  locations.resident_workers.for_each_element(
      [&](PartitionId worker) { assert(workers.is_active(static_cast<WorkerId>(worker))); });
  std::size_t stored_partition_count = 0;
  PartitionId previous_end = 0;
  for (const LocationMap::Segment& segment : locations.map.get_segments()) {
    assert(previous_end <= segment.range.begin && segment.range.begin < segment.range.end);
    assert(segment.workers.contains(make_unit_range(segment.primary)));
    for (const PartitionRange holders : segment.workers) assert(locations.resident_workers.contains(holders));
    previous_end = segment.range.end;
    stored_partition_count += segment.range.size();
  }
  assert(previous_end <= node.partition_count && locations.map.get_stored_count() == stored_partition_count);
  assert(stored_partition_count == 0 || node.is_stored());
}

}  // namespace

void Graph::check_invariants(const WorkerRegistry& workers) {
  if (++skipped_check_count_ * checked_nodes_per_call < nodes_.size()) return;
  skipped_check_count_ = 0;

  std::unordered_map<NodeId, EdgeCounts> edges_by_parent;
  for (const auto& [node_id, node] : nodes_) {
    for (const Dependency& dependency : node.dependencies) {
      assert(!node.has_complete_lineage() || at(dependency.parent).has_complete_lineage());
      EdgeCounts& edges = edges_by_parent[dependency.parent];
      ++edges.child_count;
      edges.pin_count += node.liveness == Liveness::pins_parents ? 1 : 0;
    }
  }

  std::int64_t total_bytes = 0;
  std::int64_t live_bytes = 0;
  for (const auto& [node_id, node] : nodes_) {
    check_node_state(node, edges_by_parent[node_id]);
    assert(resident_node_ids_.contains(node_id) == (node.block_locations != nullptr));
    if (node.block_locations) check_block_locations(node, workers);
    total_bytes += node.retained_bytes;
    live_bytes += node.is_live() ? node.retained_bytes : 0;
  }
  assert(edges_by_parent.size() == nodes_.size());
  assert(total_bytes_ == total_bytes && live_bytes_ == live_bytes);
}

#endif

}  // namespace rekindle::detail
