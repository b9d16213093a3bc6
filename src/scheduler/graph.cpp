// The structure of the lineage: nodes, pins and memory accounting.
#include "scheduler/graph.hpp"

#include <cassert>
#include <ranges>

namespace rekindle::detail {
namespace {

/// Bounds the stack and the batch buffers of a task.
constexpr std::uint32_t max_pipeline_depth = 64;
/// The `RddNode`, the driver's record of the node, and their hash table entries.
constexpr std::size_t node_overhead_bytes = 640;
/// What the allocator adds to a small allocation.
constexpr std::size_t allocation_overhead_bytes = 24;

template <class T>
std::size_t get_heap_bytes(const T& value) {
  if constexpr (std::ranges::range<T>) {
    using Element = std::ranges::range_value_t<T>;
    std::size_t bytes = value.capacity() * sizeof(Element) + (value.empty() ? 0 : allocation_overhead_bytes);
    if constexpr (std::is_class_v<Element>) {
      for (const Element& element : value) bytes += get_heap_bytes(element);
    }
    return bytes;
  } else {
    return get_heap_bytes(value.mapping.table);
  }
}

Liveness compute_liveness(const RddNode& node) {
  if (node.pin_count == 0) return Liveness::history;
  return node.is_replicated && !node.is_recompute_dependency ? Liveness::live : Liveness::pins_parents;
}

}  // namespace

void Graph::add(RddNode new_node) {
  assert(!nodes_.contains(new_node.id));
  RddNode& node = nodes_.emplace(new_node.id, std::move(new_node)).first->second;
  std::uint32_t parent_depth = 0;
  for (const Dependency& dependency : node.dependencies) {
    assert(dependency.parent < node.id);
    RddNode& parent = at(dependency.parent);
    ++parent.child_count;
    parent_depth = std::max(parent_depth, parent.pipeline_depth);
  }
  inherit_lineage_state(node);
  node.pipeline_depth = node.kind == NodeKind::pipelined && parent_depth < max_pipeline_depth ? parent_depth + 1 : 0;
  node.retained_bytes += static_cast<std::int64_t>(node_overhead_bytes + get_heap_bytes(node.dependencies) +
                                                   get_heap_bytes(node.preferred_locations));
  total_bytes_ += node.retained_bytes;
  retain(node.id);
}

RddNode* Graph::find(NodeId node_id) {
  const auto found = nodes_.find(node_id);
  return found != nodes_.end() ? &found->second : nullptr;
}

RddNode* Graph::find_live(NodeId node_id) {
  RddNode* node = find(node_id);
  return node != nullptr && node->is_live() ? node : nullptr;
}

void Graph::add_retained_bytes(RddNode& node, std::int64_t bytes) {
  node.retained_bytes += bytes;
  assert(node.retained_bytes >= 0);
  total_bytes_ += bytes;
  if (node.is_live()) live_bytes_ += bytes;
}

std::optional<PartitionRange> Graph::record_checksums(RddNode& node, std::vector<RangeChecksum> computed) {
  const auto previous_bytes = static_cast<std::int64_t>(node.checksums.get_heap_bytes());
  const std::optional<PartitionRange> mismatch = node.checksums.record_or_verify(std::move(computed));
  add_retained_bytes(node, static_cast<std::int64_t>(node.checksums.get_heap_bytes()) - previous_bytes);
  return mismatch;
}

void Graph::discard_unless_persistent(RddNode& node) {
  if (node.is_persistent()) return;
  drop_blocks(node, true);
  add_retained_bytes(node, -static_cast<std::int64_t>(std::exchange(node.checksums, {}).get_heap_bytes()));
  clear_replicated(node);
}

void Graph::retain(NodeId node_id) {
  RddNode& node = at(node_id);
  ++node.handle_count;
  ++node.pin_count;
  update_liveness(node);
}

void Graph::release(NodeId node_id) {
  RddNode& node = at(node_id);
  assert(node.handle_count > 0 && node.pin_count >= node.handle_count);
  --node.handle_count;
  --node.pin_count;
  update_liveness(node);
  remove_if_unreferenced(node_id);
}

void Graph::update_liveness(RddNode& start) {
  for (std::vector<RddNode*> pending{&start}; !pending.empty();) {
    RddNode& node = *pending.back();
    pending.pop_back();
    const Liveness previous = std::exchange(node.liveness, compute_liveness(node));
    if (node.is_live() != (previous != Liveness::history))
      live_bytes_ += node.is_live() ? node.retained_bytes : -node.retained_bytes;
    if (!node.is_live()) {
      drop_blocks(node, false);
      node.is_replicated = false;
      node.is_recovery_point = false;
    }
    const bool pins_parents = node.liveness == Liveness::pins_parents;
    if (pins_parents == (previous == Liveness::pins_parents)) continue;
    for (const Dependency& dependency : node.dependencies) {
      RddNode& parent = at(dependency.parent);
      assert(pins_parents || parent.pin_count > parent.handle_count);
      const bool changes_liveness = pins_parents ? ++parent.pin_count == 1 : --parent.pin_count == 0;
      if (changes_liveness) pending.push_back(&parent);
    }
  }
}

void Graph::remove_if_unreferenced(NodeId start_id) {
  for (std::vector<NodeId> pending{start_id}; !pending.empty();) {
    const RddNode* node = find(pending.back());
    pending.pop_back();
    if (node == nullptr || node->handle_count + node->child_count > 0) continue;
    assert(!node->is_live() && !node->block_locations);
    for (const Dependency& dependency : node->dependencies) {
      if (--at(dependency.parent).child_count == 0) pending.push_back(dependency.parent);
    }
    total_bytes_ -= node->retained_bytes;
    removed_node_ids.push_back(node->id);
    nodes_.erase(removed_node_ids.back());
  }
}

void Graph::replace_dependencies(RddNode& node, std::vector<Dependency> dependencies) {
  assert(node.is_live());
  // Marking the node as replicated releases its pins on the old parents.
  const bool was_replicated = std::exchange(node.is_replicated, true);
  node.is_recompute_dependency = false;
  update_liveness(node);
  for (const Dependency& dependency : dependencies) ++at(dependency.parent).child_count;
  for (const Dependency& old_dependency : std::exchange(node.dependencies, std::move(dependencies))) {
    --at(old_dependency.parent).child_count;
    remove_if_unreferenced(old_dependency.parent);
  }
  node.is_replicated = was_replicated;
  update_liveness(node);
}

void Graph::redefine(NodeId node_id, std::vector<Dependency> dependencies) {
  RddNode& node = at(node_id);
  replace_dependencies(node, std::move(dependencies));
  node.lineage_state = LineageState::complete;
  node.side_effects = false;
  node.is_pure = true;
  node.preferred_locations = {};
  if (!node.block_locations) return;
  // Workers keep their blocks. They need the new definition now, to reload a partition that they evict.
  commands_.push_back({command::Define{node_id}, node.block_locations->defined_workers});
  node.block_locations->replay_cost = {.stage_count = 1};
}

void Graph::inherit_lineage_state(RddNode& node) const {
  for (const Dependency& dependency : node.dependencies) {
    if (!at(dependency.parent).has_complete_lineage()) node.lineage_state = LineageState::ancestor_truncated;
  }
}

void Graph::truncate_history(std::int64_t max_bytes) {
  const auto is_history = [&](const Dependency& dependency) { return !at(dependency.parent).is_live(); };
  for (const NodeId node_id : resident_node_ids_ | std::views::reverse) {
    if (get_history_bytes() <= max_bytes) break;
    RddNode& node = at(node_id);
    if (std::ranges::none_of(node.dependencies, is_history)) continue;
    assert(node.is_replicated);
    replace_dependencies(node, {});
    node.lineage_state = LineageState::truncated;
  }

  // In ascending order of id, parents precede their children.
  auto node_ids = std::ranges::to<std::vector>(std::views::keys(nodes_));
  std::ranges::sort(node_ids);
  for (const NodeId node_id : node_ids) {
    RddNode& node = at(node_id);
    inherit_lineage_state(node);
    node.is_recovery_point |= node.is_replicated && !node.has_complete_lineage();
  }
}

}  // namespace rekindle::detail
