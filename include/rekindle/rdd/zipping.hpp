#pragma once

#include <rekindle/detail/operators/positional.hpp>
#include <rekindle/detail/operators/repartition.hpp>
#include <rekindle/preserves_partitioning.hpp>

namespace rekindle::rdd {

/// Combining RDDs by position, without a shuffle. All inputs must have the same partition count, or the call throws
/// `Error`.
template <class T>
class Zipping {
 public:
  /// Pairs the records at equal positions. The job fails if corresponding partitions differ in their record count.
  template <class U>
  Rdd<std::pair<T, U>> zip(this const Rdd<T>& self, const Rdd<U>& other, CallSite site = {}) {
    return Rdd<std::pair<T, U>>(
        detail::add_zipped_node("zip", site, {&self.node(), &other.node()}, detail::Zip<T, U>{}));
  }

  /// Pairs each record with its index, from 0. Reads its input twice, so persist one that is expensive to compute.
  Rdd<std::pair<T, std::int64_t>> zip_with_index(this const Rdd<T>& self, CallSite site = {}) {
    using Spec = detail::AssignIndices<T>;
    const auto set_starts = [site, parent = self.node()](Spec& spec) {
      spec.starts = detail::compute_start_indices(site, parent);
    };
    return detail::derive_lazily<typename Spec::Out>("zip_with_index", site, self.node(), Spec{1, {}}, set_starts);
  }

  /// Pairs record i of partition p with i * `get_num_partitions()` + p, which takes only one pass.
  Rdd<std::pair<T, std::int64_t>> zip_with_unique_id(this const Rdd<T>& self, CallSite site = {}) {
    using Spec = detail::AssignIndices<T>;
    return detail::derive<typename Spec::Out>("zip_with_unique_id", site, self.node(),
                                              Spec{self.node()->partitions, {}});
  }

  /// As `map_partitions`, but `f` takes the `Records<T>&` and `Records<S>&` of the partitions with the same index.
  template <class U = void, class S, RK_FUNCTION>
  auto zip_partitions(this const Rdd<T>& self, const Rdd<S>& other, F f, RK_ARGUMENTS) {
    return detail::map_partitions_impl<U, false>("zip_partitions", site, RK_BIND(f), self, other);
  }
  /// As above, and keeps the partitioner of this RDD. A key that `f` produces in the wrong partition fails the job.
  template <class U = void, class S, RK_FUNCTION>
  auto zip_partitions(this const Rdd<T>& self, const Rdd<S>& other, F f, PreservesPartitioning, RK_ARGUMENTS) {
    return detail::preserve_partitioning(
        site, self, detail::map_partitions_impl<U, false>("zip_partitions", site, RK_BIND(f), self, other));
  }
  /// `zip_partitions` of three RDDs.
  template <class U = void, class S, class R, RK_FUNCTION>
  auto zip_partitions(this const Rdd<T>& self, const Rdd<S>& second, const Rdd<R>& third, F f, RK_ARGUMENTS) {
    return detail::map_partitions_impl<U, false>("zip_partitions", site, RK_BIND(f), self, second, third);
  }
  /// `zip_partitions` of four RDDs.
  template <class U = void, class S, class R, class Q, RK_FUNCTION>
  auto zip_partitions(this const Rdd<T>& self, const Rdd<S>& second, const Rdd<R>& third, const Rdd<Q>& fourth, F f,
                      RK_ARGUMENTS) {
    return detail::map_partitions_impl<U, false>("zip_partitions", site, RK_BIND(f), self, second, third, fourth);
  }
};

}  // namespace rekindle::rdd
