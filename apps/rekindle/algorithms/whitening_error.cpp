#include "algorithms/whitening_error.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace apps {
namespace {

/// The error of a cell that was written with 15 significant digits, relative to its column's range.
constexpr double decimal_cell_error = 5e-15;
/// A term below this fraction of the largest may be the rounding error of an eigenvector.
constexpr double min_term_ratio = 1e-3;
/// A column whose spread is below this multiple of the error is hidden by it.
constexpr double min_spread_ratio = 10;

}  // namespace

RoundingBound compute_rounding_bound(rk::RowView weights, rk::RowView scales, const ColumnSummary& features,
                                     rk::RowView column_curvatures) {
  rk::Row terms(scales.size());
  double binary_error = 0;
  double decimal_error = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const rk::kernels::Moments& column = features.columns[i];
    if (is_constant(column)) continue;
    terms[i] = std::abs(weights[i]) * std::max(-column.min, column.max) / scales[i];
    binary_error += terms[i] * std::numeric_limits<double>::epsilon() / 2;
    decimal_error += std::abs(weights[i]) * (column.max - column.min) / scales[i] * decimal_cell_error;
  }
  const double error = binary_error + decimal_error;
  RoundingBound bound{.binary_curvature = binary_error * binary_error, .max_curvature = error * error};
  const double min_term = min_term_ratio * std::ranges::max(terms);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const double spread = std::abs(weights[i]) * std::sqrt(column_curvatures[i]);
    if (terms[i] > min_term && spread < min_spread_ratio * error) bound.hides_column = true;
  }
  return bound;
}

double add_products_accurately(double sum, rk::RowView cells, rk::RowView weights) {
  // Dot2 of Ogita, Rump and Oishi: it keeps the rounding error of each product and of each addition.
  double error = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const double product = std::fma(cells[i], weights[i], 0);  // a plain product might be fused with the addition
    const double next = sum + product;
    const double added = next - sum;
    error += std::fma(cells[i], weights[i], -product) + ((sum - (next - added)) + (product - added));
    sum = next;
  }
  return sum + error;
}

}  // namespace apps
