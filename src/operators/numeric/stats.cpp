#include <algorithm>
#include <functional>
#include <string>

#include <rekindle/error.hpp>
#include <rekindle/stats.hpp>

#include "operators/numeric/fold.hpp"

namespace rekindle {
namespace {

using detail::fold;

constexpr std::size_t max_bin_count = 100'000'000;

bool is_nan(double value) { return std::isnan(value); }

}  // namespace

double detail::compute_sum(std::span<const double> values) { return fold(values, 0, std::identity(), std::plus()); }

Stats::Stats(std::span<const double> values) : count_(values.size()) {
  if (values.empty()) return;
  const auto count = static_cast<double>(count_);
  const double origin = std::isfinite(values[0]) ? values[0] : 0;
  sum_ = detail::compute_sum(values);
  mean_ = origin + fold(values, 0, [origin](double x) { return x - origin; }, std::plus()) / count;
  squared_deviations_ = fold(values, 0, [mean = mean_](double x) { return (x - mean) * (x - mean); }, std::plus());
  min_ = fold(values, min_, std::identity(), [](double minimum, double x) { return x < minimum ? x : minimum; });
  max_ = fold(values, max_, std::identity(), [](double maximum, double x) { return x > maximum ? x : maximum; });
  if (!std::isnan(sum_)) return;
  if (std::ranges::any_of(values, is_nan)) max_ = nan;
  if (std::ranges::all_of(values, is_nan)) min_ = nan;
}

void Stats::merge(const Stats& other) {
  if (other.count_ == 0) return;
  if (count_ == 0) {
    *this = other;
    return;
  }
  const double delta = other.mean_ - mean_;
  const double weight = static_cast<double>(other.count_) / static_cast<double>(count_ + other.count_);
  squared_deviations_ += other.squared_deviations_ + delta * delta * weight * static_cast<double>(count_);
  mean_ = std::isfinite(delta) ? mean_ + delta * weight : mean_ * (1 - weight) + other.mean_ * weight;
  count_ += other.count_;
  sum_ += other.sum_;
  if (other.min_ < min_ || std::isnan(min_)) min_ = other.min_;
  if (other.max_ > max_ || std::isnan(other.max_)) max_ = other.max_;
}

Histogram Histogram::with_edges(std::vector<double> edges) {
  if (edges.size() < 2) throw InputError("histogram needs at least two edges, but has " + std::to_string(edges.size()));
  if (std::ranges::adjacent_find(edges, std::not_fn(std::less())) != edges.end()) {
    throw InputError("histogram edges must be numbers in increasing order");
  }
  const auto bin_count = edges.size() - 1;
  return {std::move(edges), std::vector<std::uint64_t>(bin_count)};
}

Histogram Histogram::with_uniform_bins(double min, double max, std::size_t bin_count) {
  if (bin_count == 0 || bin_count > max_bin_count)
    throw InputError("histogram needs 1 to " + std::to_string(max_bin_count) + " bins, but the bin count is " +
                     std::to_string(bin_count));
  if (!std::isfinite(min) || !std::isfinite(max) || min > max) {
    throw InputError("histogram cannot choose edges for no values, or with NaN or infinity; filter them or give edges");
  }
  if (min == max) bin_count = 1;
  Histogram histogram{std::vector(bin_count + 1, max), std::vector<std::uint64_t>(bin_count)};
  for (std::size_t i = 0; i < bin_count; ++i) {
    const double offset = (max - min) * static_cast<double>(i) / static_cast<double>(bin_count);
    const double weight = static_cast<double>(i) / static_cast<double>(bin_count);
    histogram.edges[i] = std::min(max, std::isfinite(offset) ? min + offset : std::lerp(min, max, weight));
  }
  return histogram;
}

void Histogram::add(std::span<const double> values) {
  const double low = edges.front();
  const double high = edges.back();
  const auto last = static_cast<double>(counts.size() - 1);
  const double bins_per_unit = (last + 1) / (high - low);
  for (const double value : values) {
    if (!(value >= low && value <= high)) continue;
    // The estimate is verified against the edges. It avoids the binary search for bins of equal width.
    const double estimate = (value - low) * bins_per_unit;
    auto bin = static_cast<std::ptrdiff_t>(estimate < last ? estimate : last);
    if (value < edges[bin] || value >= edges[bin + 1]) {
      bin = std::upper_bound(edges.begin(), edges.end() - 1, value) - edges.begin() - 1;
    }
    ++counts[bin];
  }
}

void Histogram::merge(const Histogram& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
}

}  // namespace rekindle
