#include <fmt/format.h>

#include <cassert>
#include <rekindle/detail/operators/cartesian.hpp>
#include <rekindle/detail/operators/custom.hpp>
#include <rekindle/detail/operators/regroup.hpp>
#include <rekindle/detail/operators/sort.hpp>

// The parts of transformations that are independent of the record type.
namespace rekindle::detail {

Code SpecRef::encode() const { return encode_code(factory_, spec_, encode_); }

NodeSpec describe_narrow_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec) {
  return {.name = name, .site = site, .partitions = parent->partitions, .inputs = {{parent}}, .code = spec.encode()};
}

NodePtr add_narrow_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec, bool keeps_partitioning) {
  return add_lazy_node(name, site, parent, spec, {}, keeps_partitioning);
}

NodePtr add_lazy_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                      std::function<Code()> prepare, bool keeps_partitioning) {
  NodeSpec node = describe_narrow_node(name, site, parent, spec);
  if (keeps_partitioning) node.partitioning = parent->partitioning;
  node.prepare = std::move(prepare);
  return add_node(std::move(node));
}

NodePtr add_partitioned_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                             const Partitioning& partitioning) {
  NodeSpec node = describe_narrow_node(name, site, parent, spec);
  node.partitioning = partitioning;
  return add_node(std::move(node));
}

NodePtr add_side_effect_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec) {
  NodeSpec node = describe_narrow_node(name, site, parent, spec);
  node.side_effects = true;
  return add_node(std::move(node));
}

NodePtr add_zipped_node(const char* name, CallSite site, ParentList parents, SpecRef spec) {
  std::vector<NodePtr> nodes;
  for (const NodePtr* parent : parents) nodes.push_back(*parent);
  require_equal_partitions(name, nodes);
  NodeSpec node = describe_narrow_node(name, site, nodes.front(), spec);
  for (const NodePtr& parent : std::span(nodes).subspan(1)) node.inputs.push_back({parent});
  return add_node(std::move(node));
}

NodePtr add_coalesce(CallSite site, const NodePtr& parent, std::int64_t partition_count, SpecRef concatenate) {
  const PartitionId result_count = std::min(validate_partition_count(partition_count), parent->partitions);
  return add_node({.name = "coalesce",
                   .site = site,
                   .partitions = result_count,
                   .inputs = {{parent, {Mapping::grouped, parent->partitions, result_count}}},
                   .code = concatenate.encode()});
}

NodePtr add_cartesian_impl(CallSite site, NodePtr left, NodePtr right, SpecRef spec, SpecRef concatenate_left,
                           SpecRef concatenate_right) {
  constexpr std::size_t max_pair_count = 4096;
  const std::size_t larger_count = std::max(left->partitions, right->partitions);
  if (std::size_t{left->partitions} * right->partitions > std::max(max_pair_count, larger_count) &&
      !uses_legacy_partition_counts()) {
    const bool is_left_smaller = left->partitions < right->partitions;
    NodePtr& smaller = is_left_smaller ? left : right;
    const SpecRef concatenate = is_left_smaller ? concatenate_left : concatenate_right;
    // The first copy is computed in parallel, and once. The second saves each task from opening all its partitions.
    smaller = add_narrow_node("cartesian", site, smaller, concatenate);
    set_storage_level(smaller, StorageLevel::memory_and_disk);
    const std::size_t coalesced_count = (max_partitions_by_item_count + larger_count - 1) / larger_count;
    smaller = add_coalesce(site, smaller, static_cast<std::int64_t>(coalesced_count), concatenate);
    set_storage_level(smaller, StorageLevel::memory_and_disk);
  }
  const PartitionId right_count = right->partitions;
  return add_node({.name = "cartesian",
                   .site = site,
                   .partitions = std::size_t{left->partitions} * right_count,
                   .inputs = {{left, {Mapping::quotient, right_count}}, {right, {Mapping::modulo, right_count}}},
                   .code = spec.encode()});
}

NodePtr add_binary_union(CallSite site, const NodePtr& left, const NodePtr& right, SpecRef concatenate) {
  return add_union(left->driver, site, {left, right}, concatenate.encode());
}

Mapping make_listed_mapping(std::size_t partition_count, const NodePtr& parent,
                            FunctionRef<std::vector<std::size_t>(std::size_t)> get_parent_partitions) {
  Mapping mapping{Mapping::listed};
  for (std::size_t partition = 0; partition < partition_count; ++partition) {
    auto& row = mapping.table.emplace_back();
    for (const std::size_t parent_partition : get_parent_partitions(partition)) {
      if (parent_partition >= parent->partitions) {
        throw Error(fmt::format("custom_rdd: parent_partitions({}) contains {}, but the parent has {} partitions",
                                partition, parent_partition, parent->partitions));
      }
      row.push_back(static_cast<PartitionId>(parent_partition));
    }
  }
  return mapping;
}

NodePtr add_shuffle_and_reader(const char* name, CallSite site, const NodePtr& parent, SpecRef writer, SpecRef reader,
                               PartitionId partition_count, std::uint32_t buckets_per_partition,
                               const Partitioning& result_partitioning) {
  const NodePtr shuffled = add_shuffle(name, site, parent, writer.encode(), partition_count, buckets_per_partition);
  return add_partitioned_node(name, site, shuffled, reader, result_partitioning);
}

NodePtr add_regroup_impl(const char* name, CallSite site, ParentList parents,
                         std::initializer_list<AddKeyedShuffle> add_shuffles, const Partitioning& partitioning,
                         SpecRef spec, RegroupPlan& plan) {
  assert(parents.size() == add_shuffles.size());
  plan.bucket_count = compute_buckets_per_partition(partitioning.partitions);
  std::vector<Input> inputs;
  for (std::size_t index = 0; index < parents.size(); ++index) {
    const NodePtr& parent = *parents.begin()[index];
    if (parent->partitioning == partitioning) {
      inputs.push_back({parent});
    } else {
      plan.shuffled_mask |= 1U << index;
      inputs.push_back({add_shuffles.begin()[index](name, site, parent, partitioning, plan.bucket_count)});
    }
  }
  return add_node({.name = name,
                   .site = site,
                   .partitions = partitioning.partitions,
                   .inputs = std::move(inputs),
                   .code = spec.encode(),
                   .partitioning = partitioning});
}

NodePtr persist_for_sampling(const char* name, CallSite site, const NodePtr& parent, SpecRef concatenate) {
  if (!get_node_info(parent).follows_shuffle) return parent;
  NodeSpec spec = describe_narrow_node(name, site, parent, concatenate);
  spec.copies_input = true;
  NodePtr copy = add_node(std::move(spec));
  set_storage_level(copy, StorageLevel::memory_and_disk);
  return copy;
}

Partitioning add_range_partitioner(const char* name, CallSite site, NodePtr& parent, SpecRef concatenate,
                                   std::optional<std::int64_t> partitions, bool ascending, ChooseBounds choose) {
  const PartitionId partition_count = choose_hash_partitioning(partitions, parent->partitions).partitions;
  parent = persist_for_sampling(name, site, parent, concatenate);
  const auto prepare = [=] { return choose(site, parent, partition_count, ascending); };
  const NodePtr bounds = add_node(
      {.name = "range bounds", .site = site, .kind = NodeKind::value, .prepare = prepare, .driver = parent->driver});
  return {partition_count, bounds, make_sort_identity(bounds, parent, partition_count, ascending)};
}

Block write_range(ScopeSequence& scopes, std::uint32_t bucket_count,
                  FunctionRef<void(Scope&, BucketWriter&)> write_partition) {
  BucketWriter writer(bucket_count);
  while (Scope* scope = scopes.next()) write_partition(*scope, writer);
  return writer.finish();
}

void throw_partitioning_violated(PartitionId partition, PartitionId key_partition) {
  throw Error(fmt::format("preserves_partitioning: the function produced a key of partition {} in partition {}",
                          key_partition, partition));
}

}  // namespace rekindle::detail
