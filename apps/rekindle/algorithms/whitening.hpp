#pragma once

#include "algorithms/logreg.hpp"

namespace apps {

/// A change of variables under which the logistic loss at zero curves equally in every direction. Unlike
/// `Standardization` it removes the correlations between features, which offsets cause in a model without an intercept.
/// Its coordinates span all models, apart from the directions in which columns are exactly collinear.
class Whitening {
 public:
  /// Takes one pass over the features, of `width` squared operations per row, and more if some are collinear.
  Whitening(const LogisticProblem& problem, const ColumnSummary& features);

  /// Whether `Standardization` leaves no direction so flat that a small gradient could lie far from the optimum.
  bool is_standardization_sufficient() const { return is_standardization_sufficient_; }
  std::size_t get_dimension() const { return basis_.size(); }

  /// Rows whose product with a point is the margin of that point's model.
  rk::Rdd<rk::Row> transform_rows(const rk::Rdd<rk::Row>& features) const;
  rk::Row get_model(rk::RowView point) const;
  rk::Row transform_gradient(rk::RowView gradient) const;

  /// Maps a row to its cells less `means`, divided by `scales`, and then a 1. The subtraction is exact for a column
  /// with a large offset, which products with the raw cells are not.
  struct Normalizer {
    rk::Row means;
    rk::Row scales;

    rk::Row apply(rk::RowView row) const;
  };

 private:
  /// Adds to the basis what is not rounding error in the span of `flat_vectors`.
  void resolve_flat_vectors(const LogisticProblem& problem, const ColumnSummary& features,
                            std::vector<rk::Row> flat_vectors, const rk::Row& column_curvatures);
  /// Subtracts from each of `vectors` its projection on the basis, in the inner product of the Hessian.
  void orthogonalize_vectors(const LogisticProblem& problem, std::vector<rk::Row>& vectors) const;
  /// Converts weights on a normalised row to the features' units.
  rk::Row denormalize_weights(rk::Row weights) const;

  bool has_intercept_;
  Normalizer normalizer_;
  /// For each coordinate, its weights on a normalised row.
  std::vector<rk::Row> basis_;
  /// The number of leading vectors of `basis_` that the Gram matrix resolves. The others are flat.
  std::size_t curved_count_ = 0;
  bool is_standardization_sufficient_ = false;
};

}  // namespace apps
