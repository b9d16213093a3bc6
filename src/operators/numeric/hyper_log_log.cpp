#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <rekindle/detail/operators/hyper_log_log.hpp>
#include <rekindle/error.hpp>

namespace rekindle::detail {
namespace {

/// The series x + x^2 + 2 x^4 + 4 x^8 + ..., by which Ertl's estimator corrects for empty registers.
double sigma(double x) {
  double sum = x;
  for (double weight = 1, previous_sum = -1; sum != previous_sum; weight *= 2) {
    previous_sum = sum;
    x *= x;
    sum += x * weight;
  }
  return sum;
}

}  // namespace

HyperLogLog HyperLogLog::from_relative_sd(double relative_sd) {
  if (!(relative_sd >= 0.0003 && relative_sd <= 1)) {
    throw InputError(fmt::format("count_approx_distinct needs a relative error from 0.0003 to 1, not {}", relative_sd));
  }
  return {std::max(6, static_cast<int>(std::ceil(2 * std::log2(1.054 / relative_sd))))};
}

std::uint64_t HyperLogLog::estimate(Summary summary) const {
  if (summary.used == 0) return 0;
  const double m = get_register_count();
  const double empty_fraction = (m - static_cast<double>(summary.used)) / m;
  return std::llround(m * m / (2 * std::numbers::ln2) / (m * sigma(empty_fraction) + summary.inverse_powers));
}

std::uint64_t HyperLogLog::estimate(std::span<const std::uint8_t> ranks) const {
  Summary summary;
  for (const auto rank : ranks) {
    if (rank > 0) summary.add(rank);
  }
  return estimate(summary);
}

}  // namespace rekindle::detail
