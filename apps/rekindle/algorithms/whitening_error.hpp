#pragma once

// Rounding error in linear combinations of columns whose terms cancel.

#include "algorithms/columns.hpp"

namespace apps {

inline bool is_constant(const rk::kernels::Moments& column) { return column.min == column.max; }

/// A curvature is the mean square of a combination of columns, as in `Whitening`.
struct RoundingBound {
  /// The curvature that rounding to doubles can cause in exactly collinear columns.
  double binary_curvature = 0;
  /// The same, with rounding to 15 decimal digits too.
  double max_curvature = 0;
  /// Whether a column contributes its offset, while all its variation is within the error. A low curvature then does
  /// not imply collinearity.
  bool hides_column = false;
};

/// `weights` apply to the centred columns divided by `scales`, each of which alone has one of `column_curvatures`.
RoundingBound compute_rounding_bound(rk::RowView weights, rk::RowView scales, const ColumnSummary& features,
                                     rk::RowView column_curvatures);

/// Returns `sum + dot(cells, weights)`, with the rounding error of the result alone, however much the terms cancel.
double add_products_accurately(double sum, rk::RowView cells, rk::RowView weights);

}  // namespace apps
