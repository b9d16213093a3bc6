#pragma once

// Logistic regression. It minimises the mean logistic loss plus l2 / 2 times the squared length of the weights.

#include "algorithms/columns.hpp"
#include "algorithms/convergence.hpp"

namespace apps {

/// The first cell of each row.
rk::Rdd<double> select_first_column(const rk::Rdd<rk::Row>& rows);

struct LogisticProblem {
  rk::Rdd<rk::Row> features;  ///< finite
  rk::Rdd<double> labels;     ///< 0 or 1, in partitions of the same sizes
  std::int64_t row_count = 0;
  std::size_t width = 0;
  bool intercept = false;
  double l2 = 0;
};

/// The loop state of gradient descent. Checkpoints store this type's name and the order of its members.
struct LogisticFit {
  rk::Row model;  ///< a weight for each feature, then the intercept
  std::int64_t iteration_count = 0;
  /// The measure of convergence: the largest magnitude in the last gradient.
  double gradient = std::numeric_limits<double>::infinity();
};

/// Plain gradient descent from zero. With a summary of the `features`, a gradient that is small only because of
/// their units does not count as converged.
LogisticFit fit_by_descent(rk::Context& ctx, const LogisticProblem& problem, double step,
                           const Convergence& convergence, const ColumnSummary* features = nullptr);

/// L-BFGS from zero. It works on standardised features, or on whitened ones if those are nearly collinear, so their
/// offsets and units affect neither its speed nor its measure of convergence; the model is in the original units.
LogisticFit fit_by_lbfgs(rk::Context& ctx, const LogisticProblem& problem, const ColumnSummary& features,
                         const Convergence& convergence);

/// The objective function, including the penalty.
double compute_logistic_loss(const LogisticProblem& problem, const rk::Row& model);

/// The objective function without the rounding error of margins whose terms cancel, as with large offsets of the
/// `features`.
double compute_logistic_loss(const LogisticProblem& problem, const ColumnSummary& features, const rk::Row& model);

}  // namespace apps
