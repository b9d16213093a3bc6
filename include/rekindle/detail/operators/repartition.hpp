#pragma once

#include <rekindle/detail/operators/narrow.hpp>
#include <rekindle/partitioner.hpp>
#include <rekindle/partitioning.hpp>

// The shuffles that move records without aggregating them.
namespace rekindle::detail {

/// Adds a shuffle of `parent`, whose map side is `writer`, and a node that reads it with `reader`. That node has the
/// partitioning `result_partitioning`. The other parameters are those of `add_shuffle`.
NodePtr add_shuffle_and_reader(const char* name, CallSite site, const NodePtr& parent, SpecRef writer, SpecRef reader,
                               PartitionId partition_count, std::uint32_t buckets_per_partition,
                               const Partitioning& result_partitioning = {});

/// The map side of a shuffle: calls `write_partition` for each of `scopes`, with one writer of `bucket_count` buckets.
Block write_range(ScopeSequence& scopes, std::uint32_t bucket_count,
                  FunctionRef<void(Scope&, BucketWriter&)> write_partition);

/// The map side of `repartition`. Partitions start at evenly spaced targets, so that short inputs stay balanced.
template <class T>
struct WriteRoundRobin {
  PartitionId source_count;
  PartitionId target_count;

  Block materialize_range(ScopeSequence& scopes) const {
    return write_range(scopes, target_count, [this](Scope& scope, BucketWriter& writer) {
      auto next_target = static_cast<PartitionId>(slice_start(target_count, scope.partition, source_count));
      const auto advance_target = [&](Arg<T>) {
        return std::exchange(next_target, next_target + 1 == target_count ? 0 : next_target + 1);
      };
      for (Records<T> input = read_input<T>(scope); !input.peek().empty();)
        writer.add_all<T>(input.next_batch(), advance_target);
    });
  }
};

template <class T>
NodePtr add_repartition(CallSite site, const NodePtr& parent, std::int64_t partition_count) {
  const WriteRoundRobin<T> writer{parent->partitions, validate_partition_count(partition_count)};
  return add_shuffle_and_reader("repartition", site, parent, writer, Concatenate<T>{}, writer.target_count, 1);
}

/// `Router::route` for all of `input`.
template <class K, class V>
[[gnu::noinline]] void write_buckets(Records<std::pair<K, V>> input, const Router<K>& router, BucketWriter& writer,
                                     int shift = 0) {
  while (!input.peek().empty()) router.template route<V>(input.next_batch(), writer, shift);
}

/// The map side of a shuffle by key.
template <class K, class V>
struct WriteBuckets {
  Router<K> router;

  Block materialize_range(ScopeSequence& scopes) const {
    return write_range(scopes, router.get_bucket_count(), [this](Scope& scope, BucketWriter& writer) {
      write_buckets<K, V>(read_input<std::pair<K, V>>(scope), router, writer);
    });
  }
};

template <class K, class V>
NodePtr add_keyed_shuffle(const char* name, CallSite site, const NodePtr& parent, const Partitioning& partitioning,
                          std::uint32_t buckets_per_partition) {
  const WriteBuckets<K, V> writer{{partitioning, buckets_per_partition}};
  return add_shuffle(name, site, parent, make_code(writer), partitioning.partitions, buckets_per_partition);
}

template <class K, class V>
NodePtr add_partition_by(CallSite site, const NodePtr& parent, const Partitioning& partitioning) {
  if (parent->partitioning == partitioning) return parent;
  return add_shuffle_and_reader("partition_by", site, parent, WriteBuckets<K, V>{{partitioning, 1}},
                                Concatenate<std::pair<K, V>>{}, partitioning.partitions, 1, partitioning);
}

[[noreturn]] void throw_partitioning_violated(PartitionId partition, PartitionId key_partition);

/// Passes records through after verifying that their keys belong to this partition.
template <class K, class V>
struct CheckPartitioning {
  Router<K> router;

  CursorPtr<std::pair<K, V>> open(Scope& scope) const {
    return make_cursor<std::pair<K, V>>([this, &scope, input = read_input<std::pair<K, V>>(scope)]() mutable {
      const auto batch = input.next_batch();
      for (const auto& record : batch) {
        const PartitionId key_partition = router.get_partition(record.first, key_hash<K>(record.first));
        if (key_partition != scope.partition) throw_partitioning_violated(scope.partition, key_partition);
      }
      return batch;
    });
  }
};

/// Returns `mapped` with the partitioning of `parent`, which each task verifies.
template <class T, class K, class V>
Rdd<std::pair<K, V>> preserve_partitioning(CallSite site, const Rdd<T>& parent, Rdd<std::pair<K, V>> mapped) {
  static_assert(std::is_same_v<K, typename T::first_type>, "rekindle: to preserve partitioning, keep the key type");
  const Partitioning& partitioning = parent.node()->partitioning;
  if (partitioning.partitions == 0) return mapped;
  return Rdd<std::pair<K, V>>(add_partitioned_node("preserves_partitioning", site, mapped.node(),
                                                   CheckPartitioning<K, V>{{partitioning, 1}}, partitioning));
}

}  // namespace rekindle::detail
