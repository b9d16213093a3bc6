#pragma once

#include <rekindle/detail/operators/sort.hpp>

namespace rekindle::rdd {

/// Empty unless T is a `std::pair`.
template <class T>
class PairSorting {};

/// Transformations that depend on the order of keys: Spark's `OrderedRDDFunctions`. Sorts are stable.
template <class K, class V>
class PairSorting<std::pair<K, V>> {
  using T = std::pair<K, V>;

 public:
  /// Sorts by key into `partitions` ranges, by default as many as this RDD has. The result has a range partitioner.
  Rdd<T> sort_by_key(this const Rdd<T>& self, bool ascending = true, std::optional<std::int64_t> partitions = {},
                     CallSite site = {}) {
    return Rdd<T>(detail::add_sort<T, detail::PairKey<T>>("sort_by_key", site, self.node(), partitions, ascending));
  }

  /// As `partition_by`, followed by an ascending sort by key within each partition.
  Rdd<T> repartition_and_sort_within_partitions(this const Rdd<T>& self, const Partitioner<K>& partitioner,
                                                CallSite site = {}) {
    return Rdd<T>(detail::add_sort_within_partitions<K, V>(site, self.node(), partitioner.resolve({&self.node()})));
  }

  /// Keeps the records whose key is in the closed interval [`lower`, `upper`].
  Rdd<T> filter_by_range(this const Rdd<T>& self, const K& lower, const K& upper, CallSite site = {}) {
    const auto is_in_range = [](detail::Arg<T> record, const K& min_key, const K& max_key) {
      return detail::key_compare<K>(min_key, record.first) <= 0 && detail::key_compare<K>(record.first, max_key) <= 0;
    };
    return self.filter(is_in_range, lower, upper, {}, {}, {}, site);
  }
};

}  // namespace rekindle::rdd
