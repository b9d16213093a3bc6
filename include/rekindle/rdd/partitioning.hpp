#pragma once

#include <rekindle/detail/operators/repartition.hpp>

namespace rekindle::rdd {

/// Changing the partition count. To partition by key, see `PairTransformations`.
template <class T>
class Partitioning {
 public:
  /// Concatenates adjacent partitions into at most `partitions`, without a shuffle. The count never increases.
  Rdd<T> coalesce(this const Rdd<T>& self, std::int64_t partitions, CallSite site = {}) {
    return Rdd<T>(detail::add_coalesce(site, self.node(), partitions, detail::Concatenate<T>{}));
  }
  /// Equivalent to `repartition(partitions)` if `shuffle` is true, and otherwise to `coalesce(partitions)`.
  Rdd<T> coalesce(this const Rdd<T>& self, std::int64_t partitions, bool shuffle, CallSite site = {}) {
    return shuffle ? self.repartition(partitions, site) : self.coalesce(partitions, site);
  }

  /// Shuffles each partition's records round-robin into `partitions`. The result is balanced and deterministic.
  Rdd<T> repartition(this const Rdd<T>& self, std::int64_t partitions, CallSite site = {}) {
    return Rdd<T>(detail::add_repartition<T>(site, self.node(), partitions));
  }
};

}  // namespace rekindle::rdd
