#pragma once

#include <rekindle/detail/operators/numeric.hpp>

namespace rekindle::rdd {

/// Actions on an RDD of numbers. Those that are undefined for an empty RDD return NaN.
template <class T>
class NumericActions {
 public:
  /// Returns the sum: a double for floating-point records, and a 64-bit integer for integers, or a T if that is wider
  /// than 64 bits. Throws `Error` if an integer sum overflows.
  auto sum(this const Rdd<T>& self, CallSite site = {}) {
    if constexpr (std::is_integral_v<T>) {
      return detail::sum_integers<T>(site, self.node()).get_result();
    } else if constexpr (std::is_floating_point_v<T> && sizeof(T) > sizeof(double)) {
      const auto add = rekindle::bind(std::plus<T>());
      return detail::aggregate_impl<T>("sum", site, self.node(), T{}, add, add);
    } else {
      return detail::fold_numbers<T>("sum", site, self.node(), 0.0);
    }
  }

  /// Returns the exact sum rounded once, which is independent of the partitioning.
  double exact_sum(this const Rdd<T>& self, CallSite site = {}) {
    static_assert(std::is_same_v<T, double> || std::is_same_v<T, float>,
                  "rekindle: exact_sum needs an RDD of double or float; the sum of integers is exact already");
    return detail::fold_numbers<T>("exact_sum", site, self.node(), ExactSum()).value();
  }

  /// Returns the count, mean, variance and extremes, computed in `double` in one pass.
  Stats stats(this const Rdd<T>& self, CallSite site = {}) {
    return detail::fold_numbers<T>("stats", site, self.node(), Stats());
  }
  /// Returns the arithmetic mean.
  double mean(this const Rdd<T>& self, CallSite site = {}) { return self.stats(site).mean(); }
  /// Returns the population variance, whose divisor is the record count.
  double variance(this const Rdd<T>& self, CallSite site = {}) { return self.stats(site).variance(); }
  /// Returns the population standard deviation.
  double stdev(this const Rdd<T>& self, CallSite site = {}) { return self.stats(site).stdev(); }
  /// Equivalent to `variance`.
  double pop_variance(this const Rdd<T>& self, CallSite site = {}) { return self.variance(site); }
  /// Equivalent to `stdev`.
  double pop_stdev(this const Rdd<T>& self, CallSite site = {}) { return self.stdev(site); }
  /// Returns the sample variance, whose divisor is the record count minus 1.
  double sample_variance(this const Rdd<T>& self, CallSite site = {}) { return self.stats(site).sample_variance(); }
  /// Returns the sample standard deviation.
  double sample_stdev(this const Rdd<T>& self, CallSite site = {}) { return self.stats(site).sample_stdev(); }

  /// Counts the records in `bin_count` bins of equal width from the minimum to the maximum, which takes two passes.
  template <std::integral Integer>
  Histogram histogram(this const Rdd<T>& self, Integer bin_count, CallSite site = {}) {
    const Stats range = self.stats(site);
    return detail::fold_numbers<T>(
        "histogram", site, self.node(),
        Histogram::with_uniform_bins(range.min(), range.max(), static_cast<std::size_t>(bin_count)));
  }
  /// Counts the records in the bins between `edges`, which must be increasing. Records outside them are ignored.
  Histogram histogram(this const Rdd<T>& self, std::vector<double> edges, CallSite site = {}) {
    return detail::fold_numbers<T>("histogram", site, self.node(), Histogram::with_edges(std::move(edges)));
  }
};

}  // namespace rekindle::rdd
