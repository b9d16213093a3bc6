#include "simulation/lineage_model.hpp"

#include <rekindle/detail/serialization/keys.hpp>

namespace rekindle::simulation {

RddNode LineageModel::add(RddNode node) {
  node.id = get_next_id();
  nodes_.push_back({.id = node.id,
                    .kind = node.kind,
                    .partition_count = node.partition_count,
                    .dependencies = node.dependencies,
                    .side_effects = node.side_effects,
                    .is_pure = node.is_pure,
                    .code_id = node.code_id});
  return node;
}

std::uint64_t LineageModel::make_initial_content(NodeId node_id, PartitionId partition) {
  return mix_bits(node_id << 32 | partition);
}

bool LineageModel::has_record(NodeId map_output_id, PartitionId partition, PartitionId bucket) const {
  const PartitionId bucket_count = get_bucket_count(map_output_id);
  const std::uint64_t pattern = mix_bits(map_output_id) % 3;
  const PartitionId distance = (bucket + bucket_count - partition % bucket_count) % bucket_count;
  return pattern == 0 || (pattern == 1 ? distance == 0 : distance == 1 || distance + 1 == bucket_count);
}

std::uint64_t LineageModel::get_expected_content(NodeId node_id, PartitionId partition) {
  if (const auto known = expected_contents_.find({node_id, partition}); known != expected_contents_.end())
    return known->second;
  const RddNode& node = nodes_[node_id];
  std::uint64_t content = node.kind == NodeKind::shuffled ? 0 : make_initial_content(node_id, partition);
  for (const Dependency& dependency : node.dependencies) {
    dependency.mapping.for_each(
        partition, [&](PartitionId p) { content = mix_bits(content + get_expected_content(dependency.parent, p)); });
    for (PartitionId p = 0; node.kind == NodeKind::shuffled && p < nodes_[dependency.parent].partition_count; ++p) {
      if (has_record(dependency.parent, p, partition))
        content = mix_bits(content + make_record(get_expected_content(dependency.parent, p)));
    }
  }
  return expected_contents_[{node_id, partition}] = content;
}

std::uint64_t LineageModel::get_expected_total(NodeId node_id) {
  const NodeId parent_id = nodes_[node_id].dependencies[0].parent;
  if (nodes_[parent_id].kind == NodeKind::partial_results) return get_expected_total(parent_id);
  std::uint64_t total = 0;
  for (PartitionId partition = 0; partition < nodes_[node_id].partition_count; ++partition)
    total += get_expected_content(node_id, partition);
  return total;
}

}  // namespace rekindle::simulation
