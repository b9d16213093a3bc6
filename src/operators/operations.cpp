#include <fmt/format.h>

#include <atomic>
#include <rekindle/rdd.hpp>

// Lineage inspection, argument checks and error messages of the operations under include/rekindle/rdd.
namespace rekindle::detail {

std::uint64_t allocate_call_id() {
  static std::atomic<std::uint64_t> last_call_id = 0;
  return ++last_call_id;
}

std::vector<Parent> get_parents(const NodePtr& node) {
  std::vector<Parent> parents;
  for (const Dependency& dependency : get_node_info(node).dependencies) {
    NodeId id = dependency.parent;
    NodeInfo info = get_node_info(node, id);
    const bool shuffled = info.kind == NodeKind::shuffled;
    while ((info.kind == NodeKind::shuffled || info.kind == NodeKind::map_output) && !info.dependencies.empty()) {
      id = info.dependencies[0].parent;
      info = get_node_info(node, id);
    }
    if (info.kind != NodeKind::value && info.kind != NodeKind::supplied) parents.push_back({id, info.name, shuffled});
  }
  return parents;
}

void check_group_fits(std::uint64_t size_bytes, std::uint64_t record_count) {
  if (size_bytes <= get_memory_budget_bytes() / 4) return;
  throw Error(
      fmt::format("one key has {} values ({} MB), more than a quarter of the memory budget. Stream them with "
                  "map_groups, combine them with reduce_by_key or aggregate_by_key, or raise --memory",
                  record_count, size_bytes >> 20));
}

void throw_overflow(int bits) {
  throw Error(fmt::format("the sum overflows a {}-bit integer; map to a wider type first", bits));
}

PartitionId choose_index_partitions(const NodePtr& parent, std::int64_t size,
                                    std::optional<std::int64_t> requested_count) {
  if (uses_legacy_partition_counts()) return choose_hash_partitioning(requested_count, parent->partitions).partitions;
  const std::size_t default_count = compute_range_partitions(std::max<std::int64_t>(size, 0));
  return static_cast<PartitionId>(get_context(parent).choose_partitions(requested_count, default_count));
}

IndexBuckets IndexBuckets::plan(std::int64_t size, PartitionId partition_count, std::size_t value_bytes) {
  constexpr std::int64_t max_size = std::int64_t{1} << 36;
  constexpr std::uint64_t bucket_bytes = 512 << 10;
  constexpr std::uint64_t max_buckets = 1 << 20;
  if (size < 0 || size > max_size) {
    throw InputError(fmt::format("reduce_to_index: size must be from 0 to {}, but is {}", max_size, size));
  }
  const std::uint64_t required_buckets = static_cast<std::uint64_t>(size) * value_bytes / bucket_bytes;
  const auto per_partition =
      static_cast<std::uint32_t>(std::bit_ceil(std::min(required_buckets, max_buckets) / partition_count));
  return {static_cast<std::uint64_t>(size), per_partition, per_partition * partition_count};
}

void IndexBuckets::throw_out_of_range(std::int64_t key) const {
  throw Error(fmt::format("reduce_to_index: the key {} is outside the index range [0, {})", key, size));
}

void throw_key_table_full(std::size_t key_count) {
  throw Error(fmt::format("a hash table has reached its maximum of {} keys; use more partitions", key_count - 1));
}

void throw_inconsistent_key_order(std::size_t key_count, std::size_t map_size) {
  throw Error(
      fmt::format("cannot build a map: there are {} distinct keys, but their operator< distinguishes only {}. "
                  "Use collect instead",
                  key_count, map_size));
}

std::vector<std::vector<StratumQuota>> allocate_sample(CallSite site, const NodePtr& parent, bool with_replacement,
                                                       std::int64_t count, Random& random) {
  if (count < 0) throw InputError(fmt::format("take_sample: count must not be negative, but is {}", count));
  std::vector<std::vector<StratumQuota>> quotas;
  for (const std::uint64_t size : count_by_partition("take_sample", site, parent)) {
    quotas.push_back(make_stratum_quotas({&size, 1}));
  }
  allocate_draws(quotas, 1, [count](std::size_t, std::uint64_t) { return count; }, with_replacement, random);
  return quotas;
}

void throw_zip_length_mismatch(PartitionId partition, bool has_left_ended, std::uint64_t record_count) {
  throw Error(fmt::format("zip: the {} input of partition {} ended after {} records, but the {} input has more",
                          has_left_ended ? "left" : "right", partition, record_count,
                          has_left_ended ? "right" : "left"));
}

void check_sliding_arguments(std::int64_t size, std::int64_t step) {
  if (size >= 1 && step >= 1) return;
  throw InputError(fmt::format("sliding: size and step must be at least 1, but are {} and {}", size, step));
}

std::vector<std::int64_t> compute_start_indices(CallSite site, const NodePtr& parent) {
  if (parent->partitions <= 1) return {};
  std::vector<std::int64_t> starts{0};
  for (const std::uint64_t size : count_by_partition("zip_with_index", site, parent)) {
    starts.push_back(starts.back() + static_cast<std::int64_t>(size));
  }
  return starts;
}

void throw_unassigned_rdd() { throw Error("this Rdd was default-constructed and has not been assigned"); }

}  // namespace rekindle::detail
