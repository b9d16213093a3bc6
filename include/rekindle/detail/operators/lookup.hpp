#pragma once

#include <rekindle/detail/operators/jobs.hpp>
#include <rekindle/partitioner.hpp>

namespace rekindle::detail {

/// Materialises the values of `key` in one partition.
template <class K, class V>
struct Lookup {
  K key;
  Router<K> router;  ///< consulted only for a custom partitioner, which the driver cannot evaluate

  Block materialize(Scope& scope) const {
    if (router.get_custom() && router.get_partition(make_view<K>(key), 0) != scope.partition) return {};
    BlockWriter writer;
    read_input<std::pair<K, V>>(scope).for_each([&](Arg<std::pair<K, V>> record) {
      if (key_equal<K>(record.first, key)) writer.add<V>(record.second);
    });
    return writer.finish();
  }
};

template <class K, class V>
std::vector<V> lookup_impl(CallSite site, const NodePtr& parent, const K& key) {
  const Partitioning& partitioning = parent->partitioning;
  const Lookup<K, V> spec{key, {partitioning, 1}};
  if (partitioning.partitions == 0 || partitioning.custom) return collect<V>("lookup", site, parent, spec);
  const PartitionId partition = scale_hash(key_hash<K>(key), partitioning.partitions);
  const PartitionRange partitions{partition, partition + 1};
  return collect<V>("lookup", site, parent, spec, &partitions);
}

}  // namespace rekindle::detail
