#pragma once

#include <rekindle/detail/operators/combine.hpp>

// The `Steps` of `add_combine` for each operation that combines by key.
namespace rekindle::detail {

template <class V, class C, class Create, class Add, class Merge>
struct CombineSteps {
  Create create_function;
  Add add_function;
  Merge merge_function;
  C create(const View<V>& value) const { return own<C>(create_function(value)); }
  void add(C& combiner, const View<V>& value) const { fold_into(combiner, add_function, value); }
  void merge(C& combiner, const View<C>& other) const { merge_into(combiner, merge_function, other); }
};

template <class V, class Fn>
struct ReduceSteps {
  static constexpr bool is_exact = is_exact_merge<V, Fn>;
  static constexpr bool has_carries = is_checked_sum<V, Fn>;
  Fn function;
  V create(const View<V>& value) const { return own<V>(value); }
  void add(V& combiner, const View<V>& value) const { merge_into(combiner, function, value); }
  void merge(V& combiner, const View<V>& other) const { add(combiner, other); }
};

template <class V, class C, class Add, class Merge>
struct AggregateSteps {
  C zero;
  Add add_function;
  Merge merge_function;
  C create(const View<V>& value) const {
    C combiner = zero;
    add(combiner, value);
    return combiner;
  }
  void add(C& combiner, const View<V>& value) const { fold_into(combiner, add_function, value); }
  void merge(C& combiner, const View<C>& other) const { merge_into(combiner, merge_function, other); }
};

template <class K, class V, class F>
Rdd<std::pair<K, V>> reduce_by_key_impl(const char* name, CallSite site, const Rdd<std::pair<K, V>>& parent, F function,
                                        const Partitioning& partitioning) {
  const ReduceSteps<V, decltype(rekindle::bind(function))> steps{rekindle::bind(function)};
  return Rdd<std::pair<K, V>>(add_combine<K, V, V>(name, site, parent.node(), steps, partitioning));
}

/// `add` and `merge` are the user's functions, which this binds.
template <class K, class V, class C, class Add, class Merge>
Rdd<std::pair<K, C>> aggregate_by_key_impl(const char* name, CallSite site, const Rdd<std::pair<K, V>>& parent, C zero,
                                           Add add, Merge merge, const Partitioner<K>& partitioner) {
  require_wide_state<C, decltype(rekindle::bind(add)), Arg<V>>();
  auto bound_add = rekindle::bind(add_overflow_check<C, V>(add));
  auto bound_merge = rekindle::bind(add_overflow_check<C>(merge));
  const AggregateSteps<V, C, decltype(bound_add), decltype(bound_merge)> steps{std::move(zero), bound_add, bound_merge};
  const NodePtr& node = parent.node();
  return Rdd<std::pair<K, C>>(add_combine<K, V, C>(name, site, node, steps, partitioner.resolve({&node})));
}

}  // namespace rekindle::detail
