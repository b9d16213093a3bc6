#include "algorithms/standardization.hpp"

#include <cmath>

namespace apps {

Standardization::Standardization(const LogisticProblem& problem, const ColumnSummary& features) {
  for (const rk::kernels::Moments& column : features.columns) {
    const double shift = problem.intercept ? column.mean : 0;
    const double mean_square = column.squared_deviations / column.count + std::pow(column.mean - shift, 2);
    shifts_.push_back(shift);
    // A column that is zero after the shift keeps the weight 0.
    scales_.push_back(mean_square > 0 ? 1 / std::sqrt(mean_square + 4 * problem.l2) : 0);
  }
}

rk::Row Standardization::get_model(rk::Row point) const {
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    point[i] *= scales_[i];
    point.back() -= point[i] * shifts_[i];
  }
  return point;
}

rk::Row Standardization::transform_gradient(rk::Row gradient) const {
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    gradient[i] = (gradient[i] - shifts_[i] * gradient.back()) * scales_[i];
  }
  return gradient;
}

double get_max_offset_ratio(const ColumnSummary& features) {
  double max_ratio = 0;
  for (const rk::kernels::Moments& column : features.columns) {
    if (column.min == column.max) continue;
    const double variance = column.squared_deviations / column.count;
    // A variance that has underflowed is unusable for `Standardization`, like one that is lost to a large offset.
    if (!std::isnormal(variance)) return std::numeric_limits<double>::infinity();
    max_ratio = std::max(max_ratio, std::abs(column.mean) / std::sqrt(variance));
  }
  return max_ratio;
}

}  // namespace apps
