#pragma once

#include <rekindle/detail/operators/key_sampling.hpp>
#include <rekindle/detail/operators/range_partitioner.hpp>
#include <rekindle/detail/operators/repartition.hpp>
#include <rekindle/detail/operators/sort_records.hpp>

// Sorting across workers: sample the keys, shuffle by range, sort each bucket.
namespace rekindle::detail {

template <class T, class GetKey>
Code choose_bounds(CallSite site, const NodePtr& parent, PartitionId partitions, bool ascending) {
  using K = typename GetKey::Key;
  using Sample = std::pair<K, std::uint64_t>;
  RangeBounds<K> range{.bounds = {},
                       .prefixes = {},
                       .buckets_per_partition = compute_buckets_per_partition(partitions),
                       .ascending = ascending};
  const std::uint64_t buckets = std::uint64_t{partitions} * range.buckets_per_partition;

  BlockWriter samples;
  Wide total_weight = 0;
  const auto add_sample = [&](const View<Sample>& sample) {
    total_weight += sample.second;
    samples.add<Sample>(sample);
  };
  sample_keys<T, GetKey>(site, parent, buckets, add_sample);

  RunSorter<Sample, PairKey<Sample>> sorter;
  sorter.load(samples.finish(), ascending);
  Wide cumulative_weight = 0;
  std::vector<std::uint32_t> range_buckets{0};
  for (const auto& [key, weight] : sorter.next(~std::size_t{0})) {
    cumulative_weight += weight;
    const auto next_bucket =
        static_cast<std::uint32_t>(std::min<Wide>(buckets - 1, cumulative_weight * buckets / total_weight));
    if (next_bucket == range_buckets.back()) continue;
    if (range.bounds.empty() || key_compare<K>(std::as_const(range.bounds).back(), key) != 0) {
      range.bounds.push_back(own<K>(key));
      range_buckets.emplace_back();
    }
    range_buckets.back() = next_bucket;
  }
  static_cast<void>(&RouterFor<K, RangeBounds<K>>::factory);  // registers the partitioner of format version 1
  const RangePartitioner<K> partitioner{std::move(range), std::move(range_buckets)};
  return make_code(RouterFor<K, RangePartitioner<K>>::factory, partitioner);
}

template <class T, class GetKey>
struct WriteRanges {
  using K = typename GetKey::Key;
  Router<K> router;

  Block materialize_range(ScopeSequence& scopes) const {
    const auto& range = static_cast<const RouterFor<K, RangePartitioner<K>>*>(router.get_custom())->custom;
    return write_range(scopes, router.get_bucket_count(), [&range](Scope& scope, BucketWriter& writer) {
      for (Records<T> input = read_input<T>(scope); !input.peek().empty();)
        writer.add_all<T>(input.next_batch(), [&](Arg<T> record) { return range.get_bucket(GetKey{}(record)); });
    });
  }
};

/// Sorts each bucket of a stored input.
template <class T, class GetKey>
struct SortBuckets {
  std::uint32_t bucket_count;
  bool ascending;

  CursorPtr<T> open(Scope& scope) const {
    return make_as<Cursor<T>, SortingCursor<T, GetKey>>(
        scope.task, split_by_bucket(scope.get_stored_input(), bucket_count), ascending);
  }
};

/// Sorts one partition, stored or not.
template <class T, class GetKey>
struct SortPartition {
  CursorPtr<T> open(Scope& scope) const {
    return make_as<Cursor<T>, SortingCursor<T, GetKey>>(scope.task, std::vector<Block>{materialize_input<T>(scope)},
                                                        true);
  }
};

/// `choose_bounds<T, GetKey>` for some T and `GetKey`.
using ChooseBounds = Code (*)(CallSite site, const NodePtr& parent, PartitionId partitions, bool ascending);

/// Adds the node of the range partitioner for a sort of `parent`, and returns its partitioning. It first replaces
/// `parent` by the result of `persist_for_sampling`.
Partitioning add_range_partitioner(const char* name, CallSite site, NodePtr& parent, SpecRef concatenate,
                                   std::optional<std::int64_t> partitions, bool ascending, ChooseBounds choose);

/// Adds a stable sort into `partitions` ranges, by default as many as `parent` has. With `PairKey`, the result has the
/// range partitioning.
template <class T, class GetKey>
NodePtr add_sort(const char* name, CallSite site, NodePtr parent, std::optional<std::int64_t> partitions,
                 bool ascending) {
  const Partitioning ranges =
      add_range_partitioner(name, site, parent, Concatenate<T>{}, partitions, ascending, choose_bounds<T, GetKey>);
  const std::uint32_t bucket_count = compute_buckets_per_partition(ranges.partitions);
  return add_shuffle_and_reader(name, site, parent, WriteRanges<T, GetKey>{{ranges, bucket_count}},
                                SortBuckets<T, GetKey>{bucket_count, ascending}, ranges.partitions, bucket_count,
                                is_instance<GetKey, PairKey> ? ranges : Partitioning{});
}

/// Adds a shuffle to `partitioning`, unless `parent` already has it, and a stable sort of each partition.
template <class K, class V>
NodePtr add_sort_within_partitions(CallSite site, const NodePtr& parent, const Partitioning& partitioning) {
  using T = std::pair<K, V>;
  constexpr const char* name = "repartition_and_sort_within_partitions";
  const NodePtr partitioned =
      parent->partitioning == partitioning ? parent : add_keyed_shuffle<K, V>(name, site, parent, partitioning, 1);
  return add_partitioned_node(name, site, partitioned, SortPartition<T, PairKey<T>>{}, partitioning);
}

}  // namespace rekindle::detail
