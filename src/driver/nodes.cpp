#include "driver/nodes.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <rekindle/partitioner.hpp>

#include "driver/builtin_operators.hpp"
#include "protocol/encoding.hpp"

namespace rekindle::detail {
namespace {

/// Shared by all runs, so that a node of another run is never mistaken for one of this run.
std::atomic<NodeId> last_id = 0;

/// The heap memory of `message`, with an estimate for each fragment's control blocks and spare capacity.
std::int64_t get_retained_bytes(const Message& message) {
  constexpr std::int64_t fragment_overhead_bytes = 256;
  std::int64_t bytes = 0;
  for (const SharedBytes& fragment : message)
    bytes += static_cast<std::int64_t>(fragment.size) + fragment_overhead_bytes;
  return bytes;
}

std::vector<Dependency> get_value_dependencies(const Code& code) {
  std::vector<Dependency> dependencies;
  dependencies.reserve(code.uses.size());
  for (const NodePtr& used : code.uses) dependencies.push_back({used->id, {Mapping::none}});
  return dependencies;
}

}  // namespace

NodePtr Nodes::add(NodeSpec spec) {
  const PartitionId partitions =
      spec.partitions == 0 ? 0 : validate_partition_count(static_cast<std::int64_t>(spec.partitions));
  RddNode node{.id = ++last_id,
               .kind = spec.kind,
               .partition_count = partitions,
               .preferred_locations = std::move(spec.preferred_locations),
               .buckets_per_partition = spec.buckets_per_partition,
               .trusted = spec.trusted,
               .side_effects = spec.side_effects,
               .is_pure = are_new_nodes_pure_ || is_builtin_transformation(spec),
               .code_id = spec.code.factory};
  DriverNode record{.name = spec.name, .site = spec.site, .prepare = std::move(spec.prepare), .loop = current_loop};
  for (Input& input : spec.inputs) node.dependencies.push_back({input.parent->id, std::move(input.mapping)});
  std::ranges::move(get_value_dependencies(spec.code), std::back_inserter(node.dependencies));
  record.is_prepared = !record.prepare;
  for (const Dependency& dependency : node.dependencies) {
    if (!contains(dependency.parent)) throw Error("this Rdd or broadcast belongs to a run that has ended");
    record.is_prepared = record.is_prepared && at(dependency.parent).is_prepared;
    // A thread that a loop's body has started works for that loop.
    if (record.loop == 0 && accumulators_.is_open(at(dependency.parent).loop)) record.loop = at(dependency.parent).loop;
  }
  if (on_add) on_add(spec, node, record);
  for (std::vector<Payload>& slices : spec.supplied) {
    record.supplies.push_back(
        encode_command(command::Supply{node.id, static_cast<PartitionId>(record.supplies.size()), std::move(slices)}));
    node.retained_bytes += get_retained_bytes(record.supplies.back());
  }

  const NodeId id = node.id;
  graph_.add(std::move(node));
  records_.emplace(id, std::move(record));
  define(id, std::move(spec.code));
  return std::make_shared<NodeRef>(driver_, id, partitions, std::move(spec.partitioning));
}

void Nodes::define(NodeId node_id, Code code) {
  RddNode& node = graph_.at(node_id);
  Message& definition = at(node_id).definition;
  const std::int64_t previous_bytes = get_retained_bytes(definition);
  definition = encode_command(
      command::Define{node_id, node.dependencies, code.factory, {SharedBytes::from(std::move(code.bytes))}});
  graph_.add_retained_bytes(node, get_retained_bytes(definition) - previous_bytes);
}

void Nodes::redefine(NodeId node_id, const char* name, Code code) {
  graph_.redefine(node_id, get_value_dependencies(code));
  define(node_id, std::move(code));
  at(node_id).name = name;
  at(node_id).is_prepared = true;
}

void Nodes::declare_pure(NodeId node_id) {
  const std::uint64_t call_id = at(node_id).site.call_id;
  std::set<NodeId> visited{node_id};
  for (std::vector<NodeId> pending{node_id}; !pending.empty();) {
    RddNode& node = graph_.at(pending.back());
    pending.pop_back();
    node.is_pure = true;
    for (const Dependency& dependency : node.dependencies) {
      if (at(dependency.parent).site.call_id == call_id && visited.insert(dependency.parent).second)
        pending.push_back(dependency.parent);
    }
  }
}

void Nodes::prepare(NodeId node_id) {
  if (at(node_id).is_prepared) return;
  std::set<NodeId> unprepared{node_id};
  for (std::vector<NodeId> pending{node_id}; !pending.empty();) {
    const RddNode& node = graph_.at(pending.back());
    pending.pop_back();
    for (const Dependency& dependency : node.dependencies) {
      if (!at(dependency.parent).is_prepared && unprepared.insert(dependency.parent).second)
        pending.push_back(dependency.parent);
    }
  }
  for (const NodeId id : unprepared) {
    if (!contains(id)) continue;  // the job of an earlier `prepare` truncated the lineage
    if (at(id).prepare) define(id, at(id).prepare());
    at(id).is_prepared = true;
    const auto finished_prepare = std::exchange(at(id).prepare, {});
  }
}

void Nodes::sweep() {
  while (!graph_.removed_node_ids.empty()) {
    const NodeId node_id = graph_.removed_node_ids.back();
    graph_.removed_node_ids.pop_back();
    // Destroying the record may release handles and so re-enter, which is why it leaves the map first.
    const auto record = records_.extract(node_id);
    accumulators_.forget(node_id);
  }
}

NodeInfo Nodes::info(NodeId node_id) {
  const RddNode& node = graph_.at(node_id);
  const CallSite site = at(node_id).site;
  NodeInfo info{
      at(node_id).name,     fmt::format("{}:{}", std::filesystem::path(site.file).filename().string(), site.line),
      node.partition_count, node.kind,
      node.level,           node.dependencies};
  std::set<NodeId> visited;
  for (std::vector<const RddNode*> pending{&node}; !pending.empty() && !info.follows_shuffle;) {
    const RddNode& ancestor = *pending.back();
    pending.pop_back();
    info.follows_shuffle = ancestor.kind == NodeKind::shuffled;
    if (ancestor.is_stored()) continue;
    for (const Dependency& dependency : ancestor.dependencies) {
      if (visited.insert(dependency.parent).second) pending.push_back(&graph_.at(dependency.parent));
    }
  }
  return info;
}

std::string Nodes::describe(NodeId node_id) {
  const NodeInfo details = info(node_id);
  return details.name + " at " + details.call_site;
}

void Nodes::record_update(AccumulatorUpdate update) {
  if (!contains(update.node_id)) return;
  const LoopId loop = at(update.node_id).loop;
  accumulators_.buffer(std::move(update), loop);
}

}  // namespace rekindle::detail
