#include "scheduler/pipeline.hpp"

#include <map>

namespace rekindle::detail {
namespace {

/// Appends the parent partitions that `range` of the child reads.
void map_range(const Mapping& mapping, PartitionRange range, std::vector<PartitionRange>& parent_ranges) {
  const auto [begin, end] = range;
  const PartitionId a = mapping.a;
  switch (mapping.rule) {
    case Mapping::none: break;
    case Mapping::same: parent_ranges.push_back(range); break;
    case Mapping::window:
      if (const PartitionRange inside = intersect(range, {a, a + mapping.b}); !inside.empty())
        parent_ranges.push_back({inside.begin - a, inside.end - a});
      break;
    case Mapping::grouped:
      parent_ranges.push_back(
          {get_even_slice({0, a}, begin, mapping.b).begin, get_even_slice({0, a}, end - 1, mapping.b).end});
      break;
    case Mapping::quotient: parent_ranges.push_back({begin / a, (end - 1) / a + 1}); break;
    case Mapping::modulo: {
      const PartitionId unwrapped_end = begin % a + std::min(range.size(), a);
      parent_ranges.push_back({begin % a, std::min(unwrapped_end, a)});
      if (unwrapped_end > a) parent_ranges.push_back({0, unwrapped_end - a});
      break;
    }
    case Mapping::listed:
      for (PartitionId partition = begin; partition < end; ++partition) {
        for (const PartitionId parent_partition : mapping.table[partition])
          parent_ranges.push_back(make_unit_range(parent_partition));
      }
      break;
  }
}

}  // namespace

Pipeline::Pipeline(Graph& graph, RddNode& root) : members{&root} {
  std::set<NodeId> visited;
  for (std::size_t i = 0; i < members.size(); ++i) {
    is_trusted = is_trusted && members[i]->trusted;
    has_side_effects = has_side_effects || members[i]->side_effects;
    has_preferred_locations = has_preferred_locations || !members[i]->preferred_locations.empty();
    for (const Dependency& dependency : members[i]->dependencies) {
      is_aligned = is_aligned &&
                   (dependency.mapping.rule == Mapping::same || graph.at(dependency.parent).kind == NodeKind::value);
      if (!visited.insert(dependency.parent).second) continue;
      RddNode& parent = graph.at(dependency.parent);
      if (parent.kind != NodeKind::value && parent.is_stored()) {
        stored_inputs.push_back(&parent);
      } else {
        members.push_back(&parent);
      }
    }
  }
}

std::vector<std::uint32_t> Pipeline::get_impure_code_ids(Graph& graph) const {
  std::vector<std::uint32_t> code_ids;
  const auto add_if_impure = [&](const RddNode* node) {
    if (node != nullptr && (!node->is_pure || node->side_effects)) code_ids.push_back(node->code_id);
  };
  for (const RddNode* member : members) add_if_impure(member);
  for (const RddNode* input : stored_inputs) {
    if (!input->block_locations) continue;
    for (const NodeId node_id : input->block_locations->recompute_dependencies) add_if_impure(graph.find_live(node_id));
  }
  return code_ids;
}

std::vector<StoredInput> Pipeline::find_inputs(Graph& graph, const RangeSet& partitions) const {
  std::vector<StoredInput> inputs;
  if (is_aligned || stored_inputs.empty()) {
    for (RddNode* input : stored_inputs) inputs.push_back({input, partitions});
    return inputs;
  }

  struct Reads {
    std::vector<PartitionRange> ranges;
    bool is_aligned = true;
  };
  // In descending order of id, all the children of a node come before it.
  std::map<NodeId, Reads, std::greater<>> pending{{get_root().id, {{partitions.begin(), partitions.end()}}}};
  while (!pending.empty()) {
    const auto entry = pending.extract(pending.begin());
    RddNode& node = graph.at(entry.key());
    RangeSet node_partitions = make_range_set(std::move(entry.mapped().ranges));
    if (node_partitions.empty()) continue;
    if (&node != &get_root() && node.is_stored()) {
      inputs.push_back({&node, std::move(node_partitions), entry.mapped().is_aligned});
      continue;
    }
    for (const Dependency& dependency : node.dependencies) {
      Reads& reads = pending[dependency.parent];
      reads.is_aligned &= entry.mapped().is_aligned && dependency.mapping.rule == Mapping::same;
      for (const PartitionRange range : node_partitions) map_range(dependency.mapping, range, reads.ranges);
    }
  }
  return inputs;
}

const std::vector<std::string>* find_preferred_locations(Graph& graph, const RddNode& root,
                                                         PartitionId root_partition) {
  std::set<std::pair<NodeId, PartitionId>> visited;
  for (std::vector<std::pair<const RddNode*, PartitionId>> pending{{&root, root_partition}}; !pending.empty();) {
    const auto [node, partition] = pending.back();
    pending.pop_back();
    if (!node->preferred_locations.empty() && !node->preferred_locations[partition].empty())
      return &node->preferred_locations[partition];
    for (const Dependency& dependency : node->dependencies) {
      dependency.mapping.for_each(partition, [&](PartitionId parent_partition) {
        const RddNode& parent = graph.at(dependency.parent);
        if (!parent.is_stored() && visited.emplace(parent.id, parent_partition).second)
          pending.emplace_back(&parent, parent_partition);
      });
    }
  }
  return nullptr;
}

}  // namespace rekindle::detail
