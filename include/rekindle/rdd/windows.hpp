#pragma once

#include <rekindle/detail/operators/positional.hpp>

namespace rekindle::rdd {

/// Transformations of consecutive records across partition boundaries. They read their input twice, the first time just
/// before the first action that needs them, so persist an input that is expensive to compute.
template <class T>
class Windows {
 public:
  /// Returns the inclusive running totals under `f`, which must be associative and may work in place as for `reduce`.
  template <class F = std::plus<>>
  Rdd<T> prefix_sum(this const Rdd<T>& self, F f = {}, CallSite site = {}) {
    return detail::prefix_sum_impl<T>(site, self.node(), rekindle::bind(detail::add_overflow_check<T>(f)));
  }

  /// Returns every `step`-th window of `size` consecutive records; incomplete windows are omitted. Throws `InputError`
  /// unless both are at least 1.
  Rdd<std::vector<T>> sliding(this const Rdd<T>& self, std::int64_t size, std::int64_t step = 1, CallSite site = {}) {
    return detail::sliding_impl<T>(site, self.node(), size, step);
  }
};

}  // namespace rekindle::rdd
