#pragma once

#include <rekindle/detail/operators/group.hpp>
#include <rekindle/detail/operators/skew_join.hpp>

namespace rekindle::rdd {

/// Empty unless T is a `std::pair`.
template <class T>
class Joins {};

/// Transformations that match the keys of several RDDs.
///
/// A `Partitioner` argument may be a partition count. An input that already has the partitioner is not shuffled.
template <class K, class V>
class Joins<std::pair<K, V>> {
  using T = std::pair<K, V>;
  template <class W>
  using PairRdd = Rdd<std::pair<K, W>>;

 public:
  /// Returns a record (key, (V, W)) for each pair of records with equal keys.
  template <class W>
  auto join(this const Rdd<T>& self, const PairRdd<W>& other, const Partitioner<K>& partitioner = {},
            CallSite site = {}) {
    return detail::join_impl<detail::JoinKind::inner>("join", site, self, other, partitioner);
  }
  /// As `join`, with `std::optional<W>`, which is empty for the records of this RDD that have no match.
  template <class W>
  auto left_outer_join(this const Rdd<T>& self, const PairRdd<W>& other, const Partitioner<K>& partitioner = {},
                       CallSite site = {}) {
    return detail::join_impl<detail::JoinKind::left>("left_outer_join", site, self, other, partitioner);
  }
  /// As `join`, with `std::optional<V>`, which is empty for the records of `other` that have no match.
  template <class W>
  auto right_outer_join(this const Rdd<T>& self, const PairRdd<W>& other, const Partitioner<K>& partitioner = {},
                        CallSite site = {}) {
    return detail::join_impl<detail::JoinKind::right>("right_outer_join", site, self, other, partitioner);
  }
  /// As `join`, with both values optional, so that it includes the unmatched records of both RDDs.
  template <class W>
  auto full_outer_join(this const Rdd<T>& self, const PairRdd<W>& other, const Partitioner<K>& partitioner = {},
                       CallSite site = {}) {
    return detail::join_impl<detail::JoinKind::full>("full_outer_join", site, self, other, partitioner);
  }
  /// As `join`, but balanced if a few keys have a large share of the records of this RDD. It samples this RDD's keys,
  /// spreads the records of each frequent one over several partitions, and copies the matching records of `other` to
  /// all of those. It reads this RDD twice and always shuffles both. The result has no partitioner, and by default as
  /// many partitions as the larger input.
  template <class W>
  auto skew_join(this const Rdd<T>& self, const PairRdd<W>& other, std::optional<std::int64_t> partitions = {},
                 CallSite site = {}) {
    return detail::skew_join_impl<detail::JoinKind::inner>("skew_join", site, self, other, partitions);
  }
  /// As `left_outer_join`, balanced as `skew_join` is.
  template <class W>
  auto left_outer_skew_join(this const Rdd<T>& self, const PairRdd<W>& other,
                            std::optional<std::int64_t> partitions = {}, CallSite site = {}) {
    return detail::skew_join_impl<detail::JoinKind::left>("left_outer_skew_join", site, self, other, partitions);
  }
  /// Keeps the records whose key is not in `other`. The default partitioner depends on this RDD only.
  template <class W>
  Rdd<T> subtract_by_key(this const Rdd<T>& self, const PairRdd<W>& other, const Partitioner<K>& partitioner = {},
                         CallSite site = {}) {
    const Partitioner<K> resolved(partitioner.resolve({&self.node()}));
    return detail::join_impl<detail::JoinKind::anti>("subtract_by_key", site, self, other, resolved);
  }

  /// Pairs each key of either RDD with a pair of vectors: its values in each, in input order. The limit on their size
  /// is that of `group_by_key`.
  template <class W>
  auto cogroup(this const Rdd<T>& self, const PairRdd<W>& other, const Partitioner<K>& partitioner = {},
               CallSite site = {}) {
    return detail::cogroup_impl("cogroup", site, partitioner, self, other);
  }
  /// `cogroup` of three RDDs, with a tuple of vectors for each key.
  template <class W, class X>
  auto cogroup(this const Rdd<T>& self, const PairRdd<W>& second, const PairRdd<X>& third,
               const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    return detail::cogroup_impl("cogroup", site, partitioner, self, second, third);
  }
  /// `cogroup` of four RDDs, with a tuple of vectors for each key.
  template <class W, class X, class Y>
  auto cogroup(this const Rdd<T>& self, const PairRdd<W>& second, const PairRdd<X>& third, const PairRdd<Y>& fourth,
               const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    return detail::cogroup_impl("cogroup", site, partitioner, self, second, third, fourth);
  }
  /// Equivalent to `cogroup(other)`.
  template <class W>
  auto group_with(this const Rdd<T>& self, const PairRdd<W>& other, CallSite site = {}) {
    return detail::cogroup_impl("group_with", site, Partitioner<K>(), self, other);
  }
};

}  // namespace rekindle::rdd
