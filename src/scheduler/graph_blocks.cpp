// The part of `Graph` that tracks blocks and definitions on the workers.
#include <cassert>

#include "scheduler/graph.hpp"

namespace rekindle::detail {
namespace {

/// Dropping fewer bytes is not worth a message of its own.
constexpr std::uint64_t max_deferred_drop_bytes = 1 << 20;

}  // namespace

BlockLocations& Graph::get_block_locations(RddNode& node) {
  assert(node.is_live());
  if (!node.block_locations) {
    node.block_locations = std::make_unique<BlockLocations>();
    resident_node_ids_.insert(node.id);
  }
  return *node.block_locations;
}

void Graph::register_workers(RddNode& node, const RangeSet& workers) {
  get_block_locations(node).resident_workers.insert(workers);
}

void Graph::define_on_workers(RddNode& node, RangeSet workers) {
  BlockLocations& locations = get_block_locations(node);
  workers.erase(locations.defined_workers);
  if (workers.empty()) return;
  locations.defined_workers.insert(workers);
  locations.resident_workers.insert(workers);
  commands_.push_back({command::Define{node.id}, std::move(workers)});
}

void Graph::add_block_locations(RddNode& node, std::span<const Assignment> locations) {
  BlockLocations& block_locations = get_block_locations(node);
  for (const Assignment& location : locations)
    block_locations.resident_workers.insert(make_unit_range(location.worker));
  block_locations.map.add(locations);
}

void Graph::drop_blocks(RddNode& node, bool keep_definition) {
  if (!node.block_locations) return;
  BlockLocations& locations = *node.block_locations;
  const bool is_size_known = node.kind != NodeKind::supplied;
  const bool frees_data = !locations.map.empty() && (!is_size_known || locations.size_bytes > max_deferred_drop_bytes);
  commands_.push_back({command::Drop{node.id, keep_definition, frees_data}, locations.resident_workers});
  if (keep_definition) {
    locations = {.resident_workers = std::move(locations.resident_workers),
                 .defined_workers = std::move(locations.defined_workers)};
  } else {
    node.block_locations.reset();
    resident_node_ids_.erase(node.id);
  }
}

void Graph::set_storage_level(NodeId node_id, StorageLevel level) {
  RddNode& node = at(node_id);
  const bool was_stored = node.is_stored();
  node.level = level;
  node.was_persisted |= level != StorageLevel::none;
  if (was_stored) discard_unless_persistent(node);
}

void Graph::discard_shuffles(NodeId node_id) {
  std::set<NodeId> lineage{node_id};
  for (std::vector<NodeId> pending{node_id}; !pending.empty();) {
    const RddNode& node = at(pending.back());
    pending.pop_back();
    if (node.is_lineage_truncated()) return;
    for (const Dependency& dependency : node.dependencies) {
      if (lineage.insert(dependency.parent).second) pending.push_back(dependency.parent);
    }
  }
  for (const NodeId ancestor_id : lineage) {
    RddNode& node = at(ancestor_id);
    if (node.kind != NodeKind::map_output && node.kind != NodeKind::shuffled) continue;
    drop_blocks(node, true);
    clear_replicated(node);
  }
}

void Graph::mark_replicated(RddNode& node, bool is_recovery_point) {
  assert(node.is_complete());
  node.is_replicated = true;
  // Its ancestors' blocks are now dropped. If they cannot be recomputed, the node must survive an `unpersist`.
  node.is_recovery_point |= is_recovery_point || !node.has_complete_lineage();
  node.block_locations->replay_cost = {};
  update_liveness(node);
}

void Graph::clear_replicated(RddNode& node) {
  node.is_replicated = false;
  update_liveness(node);
}

std::vector<NodeId> Graph::remove_worker(WorkerId worker) {
  std::vector<NodeId> under_replicated_ids;
  for (const NodeId node_id : resident_node_ids_) {
    RddNode& node = at(node_id);
    BlockLocations& locations = *node.block_locations;
    if (!locations.resident_workers.contains(make_unit_range(worker))) continue;
    locations.resident_workers.erase(make_unit_range(worker));
    locations.defined_workers.erase(make_unit_range(worker));
    locations.has_lost_partitions |= locations.map.remove_worker(worker);
    locations.sparse_parts.reset();
    if (!node.is_replicated) continue;
    if (node.is_complete()) {
      under_replicated_ids.push_back(node_id);
    } else {
      clear_replicated(node);
    }
  }
  return under_replicated_ids;
}

}  // namespace rekindle::detail
