#pragma once

#include <rekindle/detail/operators/sampling.hpp>

namespace rekindle::rdd {

/// Random samples. The draws depend only on `seed` and on how the records are partitioned. `with_replacement` must be a
/// `bool`, so that `sample(0.1, 42)` does not compile.
template <class T>
class Sampling {
 public:
  /// Keeps each record `fraction` times on average, and the partitioner. Throws `InputError` if `fraction` is negative
  /// or, without replacement, above 1.
  Rdd<T> sample(this const Rdd<T>& self, std::same_as<bool> auto with_replacement, double fraction,
                std::uint64_t seed = 0, CallSite site = {}) {
    detail::check_fraction(with_replacement, fraction);
    const detail::SampleByRate<T, detail::OneStratum> spec{{fraction}, with_replacement, seed};
    return detail::derive<T>("sample", site, self.node(), spec, true);
  }

  /// Returns one RDD for each of `weights`. Each record is in exactly one, with a probability proportional to its
  /// weight.
  std::vector<Rdd<T>> random_split(this const Rdd<T>& self, const std::vector<double>& weights, std::uint64_t seed = 0,
                                   CallSite site = {}) {
    const std::vector<double> boundaries = detail::compute_split_boundaries(weights);
    std::vector<Rdd<T>> splits(weights.size());
    for (std::size_t i = 0; i < splits.size(); ++i) {
      const detail::SampleByRate<T, detail::OneStratum> spec{{boundaries[i + 1]}, false, seed, boundaries[i]};
      splits[i] = detail::derive<T>("random_split", site, self.node(), spec, true);
    }
    return splits;
  }

  /// An action that returns exactly `count` records in random order; without replacement, all of them if there are
  /// fewer. Throws `InputError` if `count` is negative.
  std::vector<T> take_sample(this const Rdd<T>& self, std::same_as<bool> auto with_replacement, std::int64_t count,
                             std::uint64_t seed = 0, CallSite site = {}) {
    return detail::take_sample_impl<T>(site, self.node(), with_replacement, count, seed);
  }
};

}  // namespace rekindle::rdd
