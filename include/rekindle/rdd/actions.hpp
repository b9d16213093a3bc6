#pragma once

#include <rekindle/detail/operators/adapters.hpp>
#include <rekindle/detail/operators/combine_steps.hpp>
#include <rekindle/detail/operators/jobs.hpp>
#include <rekindle/detail/operators/sketches.hpp>

namespace rekindle::rdd {

/// Actions that count, retrieve or visit records. Each runs a job, and throws `Error` if a task fails.
template <class T>
class Actions {
 public:
  /// Returns the number of records.
  std::size_t count(this const Rdd<T>& self, CallSite site = {}) { return detail::count_records(site, self.node()); }

  /// Returns a `KeyMap` from each distinct record to the number of its occurrences.
  auto count_by_value(this const Rdd<T>& self, CallSite site = {}) {
    const auto ones = detail::map_named("count_by_value", site, self, detail::PairWith<std::size_t>{1});
    const auto partitioning = detail::choose_hash_partitioning({}, self.node()->partitions);
    return detail::reduce_by_key_impl("count_by_value", site, ones, std::plus<>(), partitioning).collect_as_map(site);
  }

  /// Returns a HyperLogLog estimate of the number of distinct records, in one pass without a shuffle. `relative_sd` is
  /// its relative standard deviation, from 0.0003 to 1.
  std::size_t count_approx_distinct(this const Rdd<T>& self, double relative_sd = 0.05, CallSite site = {}) {
    return detail::count_approx_distinct_impl<T>(site, self.node(), relative_sd);
  }

  /// Returns all records in order. Throws `Error` if they would exceed the driver's memory.
  std::vector<T> collect(this const Rdd<T>& self, CallSite site = {}) {
    return detail::collect_all<T>(site, self.node());
  }

  /// Spark's `collect` of a partial function, which is a transformation: returns an RDD of the values of the non-empty
  /// optionals that `f` returns.
  template <RK_FUNCTION>
  auto collect(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    auto function = RK_BIND(f);
    using U = typename Owned<decltype(function(std::declval<detail::Arg<T>>()))>::value_type;
    return detail::flat_map_impl<U>("collect", site, self, detail::EmitPresent{std::move(function)});
  }

  /// Returns all records in order, with one partition at a time on the driver. Each partition is a separate job.
  Records<T> to_local_iterator(this const Rdd<T>& self, CallSite site = {}) {
    detail::NodePtr node = detail::add_narrow_node("to_local_iterator", site, self.node(), detail::Fetch<T>{});
    return Records<T>(detail::make_as<Cursor<T>, detail::LocalCursor<T>>(std::move(node)));
  }

  /// Returns the first `count` records, or all if there are fewer, and computes as few as possible.
  std::vector<T> take(this const Rdd<T>& self, std::int64_t count, CallSite site = {}) {
    return detail::take_impl<T>(site, self.node(), count);
  }
  /// Returns the first record. Throws `Error` if there is none.
  T first(this const Rdd<T>& self, CallSite site = {}) {
    auto records = self.take(1, site);
    if (records.empty()) detail::throw_empty_collection("first");
    return std::move(records[0]);
  }
  /// Whether there are no records.
  bool is_empty(this const Rdd<T>& self, CallSite site = {}) { return self.take(1, site).empty(); }

  /// Returns a vector with the result of `f`, which takes `Records<T>&`, for each partition.
  template <RK_FUNCTION>
  auto run_job(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::summarize<T>("run_job", site, self.node(), RK_BIND(f));
  }

  /// Calls `f(record)` on workers, for its side effects. After a failure `f` may receive a record again; accumulators
  /// still count it once.
  template <RK_FUNCTION>
  void foreach (this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    detail::foreach_impl<T, false>("foreach", site, self.node(), RK_BIND(f));
  }
  /// As `foreach`, but calls `f` once per partition, with `Records<T>&`.
  template <RK_FUNCTION>
  void foreach_partition(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    detail::foreach_impl<T, true>("foreach_partition", site, self.node(), RK_BIND(f));
  }
};

}  // namespace rekindle::rdd
