#pragma once

#include <rekindle/detail/operators/adapters.hpp>
#include <rekindle/detail/operators/sort.hpp>

namespace rekindle::rdd {

/// Stable sorts across partitions, in the order of `Less`. By default the partition count is unchanged. A sort reads
/// its input twice, the first time to sample the keys.
template <class T>
class Sorting {
 public:
  /// Sorts whole records.
  Rdd<T> sort(this const Rdd<T>& self, bool ascending = true, std::optional<std::int64_t> partitions = {},
              CallSite site = {}) {
    return Rdd<T>(detail::add_sort<T, detail::WholeRecord<T>>("sort", site, self.node(), partitions, ascending));
  }

  /// Sorts records by `f(record)`.
  template <class F>
  Rdd<T> sort_by(this const Rdd<T>& self, F f, bool ascending = true, std::optional<std::int64_t> partitions = {},
                 CallSite site = {}) {
    const auto keyed = detail::map_named("sort_by", site, self, detail::KeyBy{rekindle::bind(f)});
    return detail::map_named("sort_by", site, keyed.sort_by_key(ascending, partitions, site), detail::Second{});
  }
};

}  // namespace rekindle::rdd
