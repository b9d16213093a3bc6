#include <fmt/format.h>

#include <cassert>
#include <rekindle/partitioning.hpp>

#include "driver/driver.hpp"
#include "scheduler/pipeline.hpp"

namespace rekindle::detail {
namespace {

constexpr std::int64_t max_partitions = 1 << 22;

}  // namespace

NodeRef::~NodeRef() {
  const DriverLock locked(driver, std::nothrow);
  if (!locked || !locked->nodes().contains(id)) return;
  locked->graph().release(id);
  locked->send_graph_changes();
}

NodePtr add_node(NodeSpec spec) {
  assert(spec.driver || !spec.inputs.empty());
  const DriverLock driver(spec.inputs.empty() ? spec.driver : spec.inputs[0].parent->driver);
  return driver->nodes().add(std::move(spec));
}

Context& get_context(const NodePtr& node) { return *DriverLock(node->driver)->context; }

NodePtr add_shuffle(const char* name, CallSite site, const NodePtr& parent, Code writer, std::size_t partitions,
                    std::uint32_t buckets_per_partition) {
  const NodePtr maps =
      add_node({name, site, parent->partitions, {{parent}}, std::move(writer), {}, NodeKind::map_output});
  return add_node({.name = name,
                   .site = site,
                   .partitions = partitions,
                   .inputs = {{maps, {Mapping::none}}},
                   .kind = NodeKind::shuffled,
                   .buckets_per_partition = buckets_per_partition});
}

NodePtr add_union(DriverPtr driver, CallSite site, std::vector<NodePtr> parents, Code concatenate) {
  std::erase_if(parents, [](const NodePtr& parent) { return parent->partitions == 0; });
  NodeSpec spec{.name = "union", .site = site, .code = std::move(concatenate), .driver = std::move(driver)};
  const bool is_copartitioned = !parents.empty() && std::ranges::all_of(parents, [&](const NodePtr& parent) {
    return parent->partitioning.partitions != 0 && parent->partitioning == parents[0]->partitioning;
  });
  for (const NodePtr& parent : parents) {
    const Mapping window{Mapping::window, static_cast<PartitionId>(spec.partitions), parent->partitions};
    spec.inputs.push_back({parent, is_copartitioned ? Mapping() : window});
    spec.partitions = parent->partitions + (is_copartitioned ? 0 : spec.partitions);
  }
  if (is_copartitioned) spec.partitioning = parents[0]->partitioning;
  return add_node(std::move(spec));
}

void require_equal_partitions(const char* operation, const std::vector<NodePtr>& parents) {
  for (const NodePtr& parent : parents) {
    if (parent->partitions == parents[0]->partitions) continue;
    throw Error(fmt::format("{} needs equal numbers of partitions, but got {} and {}", operation,
                            parents[0]->partitions, parent->partitions));
  }
}

PartitionId validate_partition_count(std::int64_t count) {
  if (count < 1 || count > max_partitions)
    throw InputError(fmt::format("the number of partitions must be from 1 to {}, not {}", max_partitions, count));
  return static_cast<PartitionId>(count);
}

Partitioning choose_default_partitioning(const std::vector<NodePtr>& inputs) {
  const NodePtr& partitioned =
      *std::ranges::max_element(inputs, {}, [](const NodePtr& input) { return input->partitioning.partitions; });
  const Partitioning& existing = partitioned->partitioning;
  PartitionId max_partition_count = 1;
  for (const NodePtr& input : inputs) max_partition_count = std::max(max_partition_count, input->partitions);
  // A partitioning far coarser than another input would cost more in parallelism than its shuffle does. That does not
  // hold for a persisted RDD beside an input that may be small, since a loop would shuffle it in every iteration.
  const bool should_keep = existing.partitions * 10 > max_partition_count ||
                           (existing.partitions > 1 && max_partition_count <= max_partitions_by_item_count &&
                            !uses_legacy_partition_counts() && get_node_info(partitioned).level != StorageLevel::none);
  return should_keep ? existing : Partitioning{max_partition_count, nullptr, {}};
}

void redefine(const NodePtr& node, const char* name, Code code) {
  const DriverLock driver(node->driver);
  driver->nodes().redefine(node->id, name, std::move(code));
  driver->send_graph_changes();
}

void set_storage_level(const NodePtr& node, StorageLevel level) {
  const DriverLock driver(node->driver);
  const StorageLevel previous_level = driver->graph().at(node->id).level;
  if (previous_level != StorageLevel::none && level != StorageLevel::none && level != previous_level) {
    throw Error(driver->nodes().describe(node->id) + " already has another storage level; unpersist it first");
  }
  driver->graph().set_storage_level(node->id, level);
  driver->send_graph_changes();
}

void discard_shuffles(const NodePtr& node) {
  const DriverLock driver(node->driver);
  driver->graph().discard_shuffles(node->id);
  driver->send_graph_changes();
}

void set_name(const NodePtr& node, std::string name) {
  DriverLock(node->driver)->nodes().at(node->id).name = std::move(name);
}

void declare_pure(const NodePtr& node) {
  const DriverLock driver(node->driver);
  driver->nodes().declare_pure(node->id);
}

NodeInfo get_node_info(const NodePtr& node) { return get_node_info(node, node->id); }

NodeInfo get_node_info(const NodePtr& node, NodeId ancestor_id) {
  return DriverLock(node->driver)->nodes().info(ancestor_id);
}

std::vector<std::string> preferred_locations(const NodePtr& node, PartitionId partition) {
  const DriverLock driver(node->driver);
  if (partition >= node->partitions)
    throw Error(fmt::format("there is no partition {}: the RDD has {}", partition, node->partitions));
  const auto* locations = find_preferred_locations(driver->graph(), driver->graph().at(node->id), partition);
  return locations != nullptr ? *locations : std::vector<std::string>();
}

std::string format_lineage(const NodePtr& node) {
  constexpr std::array levels{"", " [memory]", " [memory and disk]", " [disk]", " [replicated]"};
  constexpr std::size_t max_indent = 32;
  std::string text;
  std::set<NodeId> printed;
  for (std::vector<std::pair<NodeId, std::size_t>> pending{{node->id, 0}}; !pending.empty();) {
    const auto [id, stage] = pending.back();
    pending.pop_back();
    const NodeInfo info = get_node_info(node, id);
    const bool first = printed.insert(id).second;
    const bool is_shuffle = info.kind == NodeKind::shuffled;
    if (info.kind != NodeKind::map_output && info.kind != NodeKind::value && info.kind != NodeKind::supplied) {
      text += fmt::format("{:{}}({}) {}{} #{} at {}{}{}\n", "", 2 * std::min(stage, max_indent), info.partitions,
                          is_shuffle ? "shuffle for " : "", info.name, id, info.call_site,
                          levels.at(static_cast<std::size_t>(info.level)), first ? "" : " (as above)");
    }
    for (std::size_t i = first ? info.dependencies.size() : 0; i-- > 0;)
      pending.emplace_back(info.dependencies[i].parent, stage + (is_shuffle ? 1 : 0));
  }
  return text;
}

std::uint64_t register_accumulator(const DriverPtr& driver, std::weak_ptr<const void> owner,
                                   std::unique_ptr<RunningTotal> initial) {
  return DriverLock(driver)->nodes().accumulators().add(std::move(owner), std::move(initial));
}

void add_to_accumulator(const DriverPtr& driver, std::uint64_t id, std::string encoded_update) {
  const AccumulatorUpdate update{.accumulator = id, .bytes = std::move(encoded_update)};
  DriverLock(driver)->nodes().accumulators().count_and_notify(update, current_loop);
}

std::unique_ptr<RunningTotal> get_accumulator_total(const DriverPtr& driver, std::uint64_t id) {
  return DriverLock(driver)->nodes().accumulators().get_total(id);
}

}  // namespace rekindle::detail
