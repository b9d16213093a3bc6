#pragma once

#include <rekindle/detail/operators/combine_steps.hpp>
#include <rekindle/detail/operators/dense_index.hpp>
#include <rekindle/detail/operators/group.hpp>
#include <rekindle/detail/operators/sketches.hpp>

namespace rekindle::rdd {

/// Empty unless T is a `std::pair`.
template <class T>
class PairAggregation {};

/// Transformations that merge or group the values of each key.
///
/// A `Partitioner` argument may be a partition count. An input that already has the partitioner is not shuffled. Merge
/// functions are as for `Aggregation`: values are merged in input order.
template <class K, class V>
class PairAggregation<std::pair<K, V>> {
  using T = std::pair<K, V>;

 public:
  /// Merges the values of each key with `f`.
  template <class F>
  Rdd<T> reduce_by_key(this const Rdd<T>& self, F f, const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    return detail::reduce_by_key_impl("reduce_by_key", site, self, detail::add_overflow_check<V>(f),
                                      partitioner.resolve({&self.node()}));
  }

  /// Merges the values of each key with `f`. `zero` starts each key in each input partition, so it must be neutral.
  template <class F>
  Rdd<T> fold_by_key(this const Rdd<T>& self, V zero, F f, const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    return detail::aggregate_by_key_impl("fold_by_key", site, self, std::move(zero), f, f, partitioner);
  }

  /// Folds the values of each key into a C with `add` within each input partition, and merges those with `merge`.
  /// `zero` starts each key in each input partition, so it must be neutral.
  template <class C, class Add, class Merge>
  Rdd<std::pair<K, C>> aggregate_by_key(this const Rdd<T>& self, C zero, Add add, Merge merge,
                                        const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    return detail::aggregate_by_key_impl("aggregate_by_key", site, self, std::move(zero), add, merge, partitioner);
  }

  /// As `aggregate_by_key`, but `create` makes the combiner from the first value of each key in each input partition.
  template <class Create, class Add, class Merge>
  auto combine_by_key(this const Rdd<T>& self, Create create, Add add, Merge merge,
                      const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    using C = Owned<decltype(rekindle::bind(create)(std::declval<detail::Arg<V>>()))>;
    auto bound_add = rekindle::bind(detail::add_overflow_check<C, V>(add));
    auto bound_merge = rekindle::bind(detail::add_overflow_check<C>(merge));
    auto bound_create = rekindle::bind(create);
    using Steps = detail::CombineSteps<V, C, decltype(bound_create), decltype(bound_add), decltype(bound_merge)>;
    const detail::NodePtr& node = self.node();
    return Rdd<std::pair<K, C>>(detail::add_combine<K, V, C>(
        "combine_by_key", site, node, Steps{bound_create, bound_add, bound_merge}, partitioner.resolve({&node})));
  }

  /// For integer keys in [0, `size`): returns one value per index, in order, partitioned as `range(0, size, 1,
  /// partitions)` is. The values of a key are merged with `f`, and an index without any gets `missing`. A key outside
  /// the range fails the job.
  template <class F>
  Rdd<V> reduce_to_index(this const Rdd<T>& self, std::int64_t size, F f, V missing = {},
                         std::optional<std::int64_t> partitions = {}, CallSite site = {}) {
    static_assert(std::is_integral_v<K>, "rekindle: reduce_to_index needs integer keys");
    return Rdd<V>(detail::add_reduce_to_index<K, V>(
        site, self.node(), size, rekindle::bind(detail::add_overflow_check<V>(f)), std::move(missing), partitions));
  }

  /// Pairs each key with the vector of its values, in input order. The job fails if one key's values take more than a
  /// quarter of the memory budget; `map_groups` has no such limit.
  auto group_by_key(this const Rdd<T>& self, const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    return detail::cogroup_impl("group_by_key", site, partitioner, self);
  }

  /// Pairs each key with `f(key, values)`, where `values` is a `Records<V>&` that streams them in input order.
  template <class F>
  auto map_groups(this const Rdd<T>& self, F f, const Partitioner<K>& partitioner = {}, CallSite site = {}) {
    auto function = rekindle::bind(f);
    using R = Owned<decltype(function(std::declval<detail::Arg<K>>(), std::declval<Records<V>&>()))>;
    using Spec = detail::MapGroups<K, V, R, decltype(function)>;
    const detail::ParentList parents{&self.node()};
    return Rdd<std::pair<K, R>>(detail::add_regroup<K, V>("map_groups", site, parents, partitioner.resolve(parents),
                                                          Spec{{}, std::move(function)}));
  }

  /// Pairs each key with a HyperLogLog estimate of the number of its distinct values, as `count_approx_distinct` does.
  Rdd<std::pair<K, std::size_t>> count_approx_distinct_by_key(this const Rdd<T>& self, double relative_sd = 0.05,
                                                              const Partitioner<K>& partitioner = {},
                                                              CallSite site = {}) {
    constexpr const char* name = "count_approx_distinct_by_key";
    const auto sketch = detail::HyperLogLog::from_relative_sd(relative_sd);
    const detail::NodePtr observations =
        detail::add_narrow_node(name, site, self.node(), detail::ObserveValues<K, V>{sketch}, true);
    return Rdd<std::pair<K, std::size_t>>(detail::add_regroup<K, detail::HyperLogLog::Observation>(
        name, site, {&observations}, partitioner.resolve({&self.node()}), detail::EstimateGroups<K>{{}, sketch}));
  }
};

}  // namespace rekindle::rdd
