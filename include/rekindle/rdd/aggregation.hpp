#pragma once

#include <rekindle/detail/operators/adapters.hpp>
#include <rekindle/detail/operators/selection.hpp>
#include <rekindle/detail/serialization/keys.hpp>

namespace rekindle {

/// The order of sorts, `min` and `top`: by value and member by member, with NaN last and -0.0 before 0.0.
template <class T>
struct Less {
  /// Whether `left` precedes `right`.
  bool operator()(const View<T>& left, const View<T>& right) const { return detail::key_less<T>(left, right); }
};

namespace rdd {

/// Actions that merge records into one value, or select the extreme ones.
///
/// A merge function returns the result, or modifies its first argument and returns nothing. It must be associative, but
/// need not be commutative: records are merged in order, and then the results of adjacent partitions, along a binary
/// tree that depends only on the partition count. It runs on workers and on the driver.
template <class T>
class Aggregation {
 public:
  /// Merges all records with `f`. Throws `Error` if there are none.
  template <RK_FUNCTION>
  T reduce(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::reduce_impl<T>("reduce", site, self.node(), RK_BIND(detail::add_overflow_check<T>(f)));
  }

  /// Merges all records with `f`. `zero` starts each partition and the final merge, so it must be neutral.
  template <RK_FUNCTION>
  T fold(this const Rdd<T>& self, T zero, F f, RK_ARGUMENTS) {
    const auto function = RK_BIND(detail::add_overflow_check<T>(f));
    return detail::aggregate_impl<T>("fold", site, self.node(), std::move(zero), function, function);
  }

  /// Folds each partition into a `State` with `add`, and merges the states with `merge`. `zero` starts
  /// each partition and the final merge, so it must be neutral. The bound arguments are passed to `add`.
  template <class State, class Merge, RK_FUNCTION>
  State aggregate(this const Rdd<T>& self, State zero, F add, Merge merge, RK_ARGUMENTS) {
    detail::require_wide_state<State, decltype(RK_BIND(add)), detail::Arg<T>>();
    return detail::aggregate_impl<T>("aggregate", site, self.node(), std::move(zero),
                                     RK_BIND((detail::add_overflow_check<State, T>(add))),
                                     rekindle::bind(detail::add_overflow_check<State>(merge)));
  }

  /// As `aggregate`, but `add` takes a `std::span<const View<T>>`, for SIMD. Batch boundaries are not reproducible, so
  /// the result must depend on the order of records alone.
  template <class State, class Merge, RK_FUNCTION>
  State aggregate_batches(this const Rdd<T>& self, State zero, F add, Merge merge, RK_ARGUMENTS) {
    return detail::aggregate_impl<T, true>("aggregate_batches", site, self.node(), std::move(zero), RK_BIND(add),
                                           rekindle::bind(detail::add_overflow_check<State>(merge)));
  }

  /// Returns the same bits as `reduce` for any `depth` of at least 1, since that merges along a tree too.
  template <class F>
  T tree_reduce(this const Rdd<T>& self, F f, int depth = 2, CallSite site = {}) {
    detail::check_tree_depth("tree_reduce", depth);
    return detail::reduce_impl<T>("tree_reduce", site, self.node(), rekindle::bind(detail::add_overflow_check<T>(f)));
  }
  /// Returns the same bits as `aggregate` for any `depth` of at least 1.
  template <class State, class Add, class Merge>
  State tree_aggregate(this const Rdd<T>& self, State zero, Add add, Merge merge, int depth = 2, CallSite site = {}) {
    detail::check_tree_depth("tree_aggregate", depth);
    detail::require_wide_state<State, decltype(rekindle::bind(add)), detail::Arg<T>>();
    return detail::aggregate_impl<T>("tree_aggregate", site, self.node(), std::move(zero),
                                     rekindle::bind(detail::add_overflow_check<State, T>(add)),
                                     rekindle::bind(detail::add_overflow_check<State>(merge)));
  }

  /// Returns the first smallest record under the comparison `less`. Throws `Error` if there are no records.
  template <class F = Less<T>>
  T min(this const Rdd<T>& self, F less = {}, CallSite site = {}) {
    return detail::min_impl<T>("min", site, self.node(), rekindle::bind(less));
  }
  /// Returns the first largest record under the comparison `less`. Throws `Error` if there are no records.
  template <class F = Less<T>>
  T max(this const Rdd<T>& self, F less = {}, CallSite site = {}) {
    return detail::min_impl<T>("max", site, self.node(), detail::Reversed{rekindle::bind(less)});
  }
  /// Returns the `count` smallest records under `less`, in ascending order.
  template <class F = Less<T>>
  std::vector<T> take_ordered(this const Rdd<T>& self, std::int64_t count, F less = {}, CallSite site = {}) {
    return detail::take_ordered_impl<T>("take_ordered", site, self.node(), count, rekindle::bind(less));
  }
  /// Returns the `count` largest records under `less`, in descending order.
  template <class F = Less<T>>
  std::vector<T> top(this const Rdd<T>& self, std::int64_t count, F less = {}, CallSite site = {}) {
    return detail::take_ordered_impl<T>("top", site, self.node(), count, detail::Reversed{rekindle::bind(less)});
  }
};

}  // namespace rdd
}  // namespace rekindle
