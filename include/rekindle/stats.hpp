#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace rekindle {

namespace detail {
/// Sums `values` in a fixed order that vectorises.
double compute_sum(std::span<const double> values);
}  // namespace detail

/// Count, mean, variance, minimum and maximum, by formulas that are numerically stable for a large mean. It can be a
/// record or the state of `aggregate`. As in keys, NaN is greater than all numbers.
class Stats {
 public:
  /// The statistics of no values.
  Stats() = default;
  /// The statistics of `values`.
  explicit Stats(std::span<const double> values);

  /// Adds one value.
  void add(double value) { merge(Stats({&value, 1})); }
  /// Adds the values that `other` summarises.
  void merge(const Stats& other);

  /// The number of values.
  std::uint64_t count() const { return count_; }
  /// The sum of the values; 0 if there are none.
  double sum() const { return sum_; }
  /// The arithmetic mean; NaN if there are no values.
  double mean() const { return count_ > 0 ? mean_ : nan; }
  /// The population variance; NaN if there are no values.
  double variance() const { return count_ > 0 ? squared_deviations_ / static_cast<double>(count_) : nan; }
  /// The sample variance; NaN if there are fewer than two values.
  double sample_variance() const { return count_ > 1 ? squared_deviations_ / static_cast<double>(count_ - 1) : nan; }
  /// The square root of `variance`.
  double stdev() const { return std::sqrt(variance()); }
  /// The square root of `sample_variance`.
  double sample_stdev() const { return std::sqrt(sample_variance()); }
  /// The minimum; infinity if there are no values.
  double min() const { return min_; }
  /// The maximum; minus infinity if there are no values.
  double max() const { return max_; }

 private:
  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();

  std::uint64_t count_ = 0;
  double sum_ = 0;
  double mean_ = 0;
  double squared_deviations_ = 0;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
};

/// Bin i counts the values in [edges[i], edges[i + 1]); the last bin also includes its upper edge.
struct Histogram {
  std::vector<double> edges;          ///< in increasing order; one more than there are bins
  std::vector<std::uint64_t> counts;  ///< the number of values in each bin

  /// Empty bins. Throws `InputError` unless there are at least two edges, in increasing order.
  static Histogram with_edges(std::vector<double> edges);
  /// Empty bins of equal width, or a single one if `min` equals `max`. Throws `InputError` unless both are finite.
  static Histogram with_uniform_bins(double min, double max, std::size_t bin_count);

  /// Counts `values`, except NaN and values outside the edges.
  void add(std::span<const double> values);
  /// Adds the counts of `other`, which must have the same edges.
  void merge(const Histogram& other);

  /// Cereal serialization.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(edges, counts);
  }
};

}  // namespace rekindle
