#pragma once

#include "algorithms/logreg.hpp"

namespace apps {

/// A change of variables that scales each feature by itself, and centres it if the model has an intercept.
class Standardization {
 public:
  Standardization(const LogisticProblem& problem, const ColumnSummary& features);

  /// The weights and the intercept, in the features' units.
  rk::Row get_model(rk::Row point) const;
  /// Takes the gradient with respect to the model.
  rk::Row transform_gradient(rk::Row gradient) const;

 private:
  rk::Row shifts_;
  rk::Row scales_;
};

/// The largest magnitude of a column's mean, in standard deviations, among the columns that are not constant.
double get_max_offset_ratio(const ColumnSummary& features);

}  // namespace apps
