#pragma once

#include <rekindle/detail/operators/lookup.hpp>
#include <rekindle/key_map.hpp>

namespace rekindle::rdd {

/// Empty unless T is a `std::pair`.
template <class T>
class PairActions {};

/// Actions on key-value records.
template <class K, class V>
class PairActions<std::pair<K, V>> {
  using T = std::pair<K, V>;

 public:
  /// Returns a `KeyMap` from each key to its last value.
  auto collect_as_map(this const Rdd<T>& self, CallSite site = {}) {
    return detail::collect_as_map_impl<K, V>(site, self.node());
  }

  /// Returns the values of `key`, in order. If the RDD has a partitioner, only one partition is read.
  std::vector<V> lookup(this const Rdd<T>& self, const K& key, CallSite site = {}) {
    return detail::lookup_impl<K, V>(site, self.node(), key);
  }

  /// Returns a `KeyMap` from each key to its record count.
  auto count_by_key(this const Rdd<T>& self, CallSite site = {}) { return self.keys(site).count_by_value(site); }

  /// Equivalent to `reduce_by_key(f).collect_as_map()`.
  template <class F>
  auto reduce_by_key_locally(this const Rdd<T>& self, F f, CallSite site = {}) {
    return self.reduce_by_key(f, {}, site).collect_as_map(site);
  }
};

}  // namespace rekindle::rdd
