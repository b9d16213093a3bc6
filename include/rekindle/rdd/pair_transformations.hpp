#pragma once

#include <rekindle/detail/operators/adapters.hpp>
#include <rekindle/detail/operators/key_strata.hpp>
#include <rekindle/detail/operators/repartition.hpp>
#include <rekindle/detail/operators/sampling.hpp>
#include <rekindle/key_map.hpp>

namespace rekindle::rdd {

/// Empty unless T is a `std::pair`.
template <class T>
class PairTransformations {};

/// Mapping, partitioning and sampling key-value records.
template <class K, class V>
class PairTransformations<std::pair<K, V>> {
  using T = std::pair<K, V>;

 public:
  /// Replaces each record by its key.
  Rdd<K> keys(this const Rdd<T>& self, CallSite site = {}) {
    return detail::map_named("keys", site, self, detail::First{});
  }
  /// Replaces each record by its value.
  Rdd<V> values(this const Rdd<T>& self, CallSite site = {}) {
    return detail::map_named("values", site, self, detail::Second{});
  }

  /// Replaces each value by `f(value)`, and keeps the partitioner.
  template <RK_FUNCTION>
  auto map_values(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    return detail::map_named("map_values", site, self, detail::MapValue{RK_BIND(f)}, true);
  }

  /// Pairs each key with every element of the range `f(value)`, and keeps the partitioner.
  template <RK_FUNCTION>
  auto flat_map_values(this const Rdd<T>& self, F f, RK_ARGUMENTS) {
    using U = typename detail::EmittedBy<void, decltype(RK_BIND(f)), detail::Arg<V>>::type;
    return detail::flat_map_impl<std::pair<K, U>>("flat_map_values", site, self, detail::EmitValues{RK_BIND(f)}, true);
  }

  /// Returns the partitioner by which the keys are known to be partitioned, if there is one.
  std::optional<Partitioner<K>> partitioner(this const Rdd<T>& self) {
    const detail::Partitioning& partitioning = self.node()->partitioning;
    return partitioning.partitions == 0 ? std::nullopt : std::optional(Partitioner<K>(partitioning));
  }

  /// Shuffles each record to the partition of its key, keeping the input order within each. Returns this RDD if it
  /// already has `partitioner`.
  Rdd<T> partition_by(this const Rdd<T>& self, const Partitioner<K>& partitioner, CallSite site = {}) {
    return Rdd<T>(detail::add_partition_by<K, V>(site, self.node(), partitioner.resolve({&self.node()})));
  }

  /// As `sample`, with a map from each key to its fraction. A key that is missing from `fractions` fails the job.
  template <class Fractions = KeyMap<K, double>>
  Rdd<T> sample_by_key(this const Rdd<T>& self, bool with_replacement, const Fractions& fractions,
                       std::uint64_t seed = 0, CallSite site = {}) {
    using Strata = detail::KeyStrata<K>;
    const detail::SampleByRate<T, Strata> spec{Strata::from_fractions(self.node(), fractions, with_replacement, site),
                                               with_replacement, seed};
    return detail::derive<T>("sample_by_key", site, self.node(), spec, true);
  }

  /// As `sample_by_key`, but keeps exactly ceil(fraction * record count) records of each key. Reads its input twice.
  template <class Fractions = KeyMap<K, double>>
  Rdd<T> sample_by_key_exact(this const Rdd<T>& self, bool with_replacement, const Fractions& fractions,
                             std::uint64_t seed = 0, CallSite site = {}) {
    using Strata = detail::KeyStrata<K>;
    const detail::SampleExactly<T, Strata> spec{Strata::from_fractions(self.node(), fractions, with_replacement, site),
                                                with_replacement, seed};
    return detail::sample_strata_exactly("sample_by_key_exact", site, self.node(), spec);
  }
};

}  // namespace rekindle::rdd
