#pragma once

#include <fmt/format.h>

#include <cmath>
#include <rekindle/kernels.hpp>
#include <string>

namespace apps {

/// The summary statistics of a column. Undefined values are NaN.
struct Statistics {
  Statistics(const rekindle::kernels::Moments& moments, std::int64_t cell_count)
      : count(static_cast<std::int64_t>(moments.count)), missing(cell_count - count) {
    if (count == 0) return;
    min = moments.min;
    max = moments.max;
    const bool is_finite = std::isfinite(min) && std::isfinite(max);
    mean = is_finite ? moments.mean : min + max;
    if (is_finite) variance = moments.squared_deviations / moments.count;
  }

  static std::string format_header() {
    return fmt::format("{:>16} {:>12} {:>10} {:>16} {:>16} {:>13} {:>13}\n", "column", "count", "missing", "mean",
                       "variance", "min", "max");
  }

  std::string format_line(const std::string& label) const {
    return fmt::format("{:>16} {:12} {:10} {:16.10g} {:16.10g} {:13.7g} {:13.7g}\n", label, count, missing, mean,
                       variance, min, max);
  }

  static constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  std::int64_t count;
  std::int64_t missing;
  double mean = undefined;
  double variance = undefined;
  double min = undefined;
  double max = undefined;
};

}  // namespace apps
