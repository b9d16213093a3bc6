#pragma once

#include <rekindle/detail/operators/adapters.hpp>
#include <rekindle/detail/operators/custom.hpp>
#include <rekindle/detail/operators/glom.hpp>
#include <rekindle/detail/operators/repartition.hpp>
#include <rekindle/detail/operators/text_output.hpp>
#include <rekindle/preserves_partitioning.hpp>

namespace rekindle::rdd {

/// Transformations of each record or each partition, none of which shuffles.
///
/// Those whose function produces any number of records have two forms: `op(f)`, where `f` returns a range, and
/// `op<U>(f)`, where `f` takes an `Emit<U>&` after its input.
template <class T>
class Transformations {
 public:
  /// Replaces each record by `f(record)`. The result has no partitioner.
  template <RK_FUNCTION>
  auto map(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::map_named("map", site, self, RK_BIND(f));
  }

  /// Keeps the records for which `f(record)` is true, and the partitioner.
  template <RK_FUNCTION>
  Rdd<T> filter(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    using Spec = detail::Filter<T, decltype(RK_BIND(f))>;
    return detail::derive<T>("filter", site, self.node(), Spec{RK_BIND(f)}, true);
  }

  /// Replaces each record by the records that `f` produces for it.
  template <class U = void, RK_FUNCTION>
  auto flat_map(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::flat_map_impl<U>("flat_map", site, self, RK_BIND(f));
  }

  /// Replaces each record by the pair of `f(record)` and the record.
  template <RK_FUNCTION>
  auto key_by(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::map_named("key_by", site, self, detail::KeyBy{RK_BIND(f)});
  }

  /// Replaces each partition by one record: the vector of its records.
  Rdd<std::vector<T>> glom(this const Rdd<T>& self, CallSite site = {}) {
    return detail::derive<std::vector<T>>("glom", site, self.node(), detail::Glom<T>{});
  }

  /// Replaces each partition by the records that `f` produces for it. `f` takes `Records<T>&`.
  template <class U = void, RK_FUNCTION>
  auto map_partitions(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::map_partitions_impl<U, false>("map_partitions", site, RK_BIND(f), self);
  }
  /// As above, and keeps the partitioner. A key that `f` produces in the wrong partition fails the job.
  template <class U = void, RK_FUNCTION>
  auto map_partitions(this const Rdd<T>& self, F f, PreservesPartitioning, RK_ARGUMENTS) {
    return detail::preserve_partitioning(site, self, self.template map_partitions<U>(f, a1, a2, a3, a4, a5, site));
  }

  /// As `map_partitions`, but `f` takes the partition index before `Records<T>&`.
  template <class U = void, RK_FUNCTION>
  auto map_partitions_with_index(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::map_partitions_impl<U, true>("map_partitions_with_index", site, RK_BIND(f), self);
  }
  /// As above, and keeps the partitioner. A key that `f` produces in the wrong partition fails the job.
  template <class U = void, RK_FUNCTION>
  auto map_partitions_with_index(this const Rdd<T>& self, F f, PreservesPartitioning, RK_ARGUMENTS) {
    return detail::preserve_partitioning(site, self,
                                         self.template map_partitions_with_index<U>(f, a1, a2, a3, a4, a5, site));
  }

  /// Runs `command` with `/bin/sh` once per partition, with the records as its input lines, and returns its output
  /// lines. `environment` adds to the worker's variables. A non-zero exit status fails the job. Of more than 64
  /// partitions, the empty ones are skipped, unless `--partitions` or a custom partitioner is used.
  template <std::same_as<std::string> Line = std::string>  // a template, because Rdd is still incomplete here
  Rdd<Line> pipe(this const Rdd<T>& self, std::string command, Environment environment = {}, CallSite site = {}) {
    const detail::Pipe<T> spec{std::move(command), std::move(environment), detail::may_merge_partitions(self.node())};
    return Rdd<Line>(detail::add_side_effect_node("pipe", site, self.node(), spec));
  }

  /// Returns a user-defined RDD over this one. `custom` is a serialisable struct that has:
  /// - `using Record = U;` and `std::size_t partitions() const`;
  /// - `std::vector<std::size_t> parent_partitions(std::size_t partition) const`;
  /// - `void compute(std::size_t partition, std::span<Records<T>> parents, Emit<U>&) const`, which runs on workers;
  /// - optionally `preferred_locations`, as for `Context::source`.
  template <class Custom>
  Rdd<typename Custom::Record> custom_rdd(this const Rdd<T>& self, Custom custom, const char* name = "custom_rdd",
                                          CallSite site = {}) {
    detail::NodeSpec spec = detail::make_user_spec(name, site, custom);
    const auto get_parent_partitions = [&](std::size_t partition) { return custom.parent_partitions(partition); };
    spec.inputs.push_back(
        {self.node(), detail::make_listed_mapping(spec.partitions, self.node(), get_parent_partitions)});
    spec.code = detail::make_code(detail::ComputeCustom<T, Custom>{std::move(custom)});
    return Rdd<typename Custom::Record>(detail::add_node(std::move(spec)));
  }

  /// Declares that the function of the operation that created this RDD has no side effects, apart from accumulators,
  /// and returns this RDD. A slow task is repeated on an idle worker if all the user operators in its pipeline are
  /// declared pure.
  Rdd<T> declare_pure(this const Rdd<T>& self) {
    detail::declare_pure(self.node());
    return self;
  }
};

}  // namespace rekindle::rdd
