#include "algorithms/logreg.hpp"

#include <fmt/format.h>

#include <cmath>

#include "algorithms/lbfgs.hpp"
#include "algorithms/standardization.hpp"
#include "algorithms/whitening.hpp"
#include "algorithms/whitening_error.hpp"

namespace apps {
namespace {

namespace kernels = rk::kernels;

// An offset ratio is a column's mean in standard deviations.
/// Without an intercept, a greater ratio can make a column nearly collinear with others.
constexpr double max_uncentered_offset_ratio = 1e3;
/// Above this ratio, the rounding error of products with the raw cells approaches the default tolerance.
constexpr double max_raw_offset_ratio = 1e7;
/// If the magnitudes of a margin's terms sum to no more than this, its rounding error is negligible.
constexpr double max_plain_term_sum = 1e4;
/// Up to this width, `Whitening` costs about as much as a few iterations, and every table is analysed.
constexpr std::size_t max_narrow_width = 256;
/// Up to this width, a table is analysed only if its offset ratio exceeds the limit.
constexpr std::size_t max_whitening_width = 2048;

enum class Loss { skip, compute };

Evaluation evaluate_model(const LogisticProblem& problem, const rk::Row& model, Loss loss) {
  const std::size_t width = problem.width;
  // Emits the gradient, followed by the loss.
  const auto sum_partition = [loss](rk::Records<rk::Row>& rows, rk::Records<double>& labels, rk::Emit<rk::Row>& emit,
                                    const rk::Row& current) {
    rk::Row total(current.size() + 1);
    while (const std::size_t count = std::min(rows.peek().size(), labels.peek().size())) {
      kernels::add_logistic_gradient(rows.peek().first(count), labels.peek().first(count), current,
                                     {total.data(), current.size()}, loss == Loss::compute ? &total.back() : nullptr);
      rows.skip(count);
      labels.skip(count);
    }
    if (!rows.peek().empty() || !labels.peek().empty()) {
      throw rk::InputError(
          fmt::format("partition {} has different numbers of feature rows and labels", rk::this_partition()));
    }
    emit(total);
  };
  rk::Row sums = problem.features.zip_partitions<rk::Row>(problem.labels, sum_partition, model).reduce(add_rows);
  for (double& sum : sums) sum /= static_cast<double>(problem.row_count);
  Evaluation result{model, sums.back(), {sums.begin(), sums.end() - 1}};
  for (std::size_t i = 0; i < width; ++i) {
    result.value += problem.l2 / 2 * model[i] * model[i];
    result.gradient[i] += problem.l2 * model[i];
  }
  if (!problem.intercept) result.gradient[width] = 0;
  return result;
}

double get_max_magnitude(const rk::Row& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

/// Chooses the change of variables that a problem needs.
struct Conditioning {
  Conditioning(const LogisticProblem& problem, const ColumnSummary& features)
      : standardization(problem, features), offset_ratio(get_max_offset_ratio(features)) {
    const double max_ratio = problem.intercept ? max_raw_offset_ratio : max_uncentered_offset_ratio;
    if (problem.width > (offset_ratio > max_ratio ? max_whitening_width : max_narrow_width)) {
      gradient_factor = std::clamp(offset_ratio / max_ratio, 1.0, 1e100);
      return;
    }
    whitening.emplace(problem, features);
    if (whitening->is_standardization_sufficient() && offset_ratio <= max_raw_offset_ratio) whitening.reset();
  }

  /// A measure of convergence that does not depend on the features' units. It is as strict as the standardised
  /// gradient is in the flattest direction that `Standardization` is used for.
  double measure_raw_gradient(const rk::Row& gradient) const {
    const rk::Row transformed =
        whitening ? whitening->transform_gradient(gradient) : standardization.transform_gradient(gradient);
    return get_max_magnitude(transformed) * gradient_factor / max_uncentered_offset_ratio;
  }

  Standardization standardization;
  double offset_ratio;
  /// Set if `standardization` is not sufficient.
  std::optional<Whitening> whitening;
  /// For a table too wide to analyse, the factor by which its offsets may have shrunk the standardised gradient.
  double gradient_factor = 1;
};

/// Runs L-BFGS from zero, and returns the last state. `State` has a `solver` and an `iteration_count`.
template <class State>
State minimize(rk::Context& ctx, const Lbfgs::Function& function, std::size_t dimension, double value_error,
               double gradient_factor, const Convergence& convergence) {
  const auto measure = [&](const State& state) {
    return gradient_factor * get_max_magnitude(state.solver.get_current().gradient);
  };
  State start{Lbfgs(function(rk::Row(dimension)))};
  if (!convergence.should_continue(0, measure(start))) return start;
  return ctx.iterate("logreg-lbfgs", std::move(start), [&](State& state) {
    if (!state.solver.take_step(function, value_error) && convergence.tolerance) return false;
    convergence.on_iteration(++state.iteration_count, measure(state));
    return convergence.should_continue(state.iteration_count, measure(state));
  });
}

/// The iterations read a whitened copy of the features, so each costs no more than on the original.
LogisticFit fit_whitened(rk::Context& ctx, const LogisticProblem& problem, const ColumnSummary& features,
                         const Whitening& whitening, const Convergence& convergence) {
  const std::size_t dimension = whitening.get_dimension();
  const LogisticProblem whitened{whitening.transform_rows(problem.features).cache(), problem.labels, problem.row_count,
                                 dimension};
  const auto function = [&](rk::Row point) {
    Evaluation result = evaluate_model(whitened, point, Loss::compute);
    rk::Row weights = whitening.get_model(rk::RowView(point).first(dimension));
    weights.back() = 0;
    if (problem.l2 > 0) {
      result.value += problem.l2 / 2 * kernels::dot(weights, weights);
      const std::span<double> gradient(result.gradient.data(), dimension);
      kernels::add_scaled(gradient, problem.l2, whitening.transform_gradient(weights), gradient);
    }
    return result;
  };
  // The type is part of a checkpoint's identity, so a state in other coordinates is never loaded as this one.
  struct WhitenedState {
    Lbfgs solver;
    std::int64_t iteration_count = 0;
  };
  const auto last = minimize<WhitenedState>(ctx, function, dimension + 1, 0, 1, convergence);
  const Evaluation& optimum = last.solver.get_current();
  rk::Row model = whitening.get_model(rk::RowView(optimum.point).first(dimension));
  // In the features' units, doubles may be too coarse to hold the optimum.
  const double rounding_loss = compute_logistic_loss(problem, features, model) - optimum.value;
  return {std::move(model), last.iteration_count, std::max(get_max_magnitude(optimum.gradient), rounding_loss)};
}

}  // namespace

rk::Rdd<double> select_first_column(const rk::Rdd<rk::Row>& rows) {
  return rows.map([](rk::RowView row) { return row[0]; });
}

LogisticFit fit_by_descent(rk::Context& ctx, const LogisticProblem& problem, double step,
                           const Convergence& convergence, const ColumnSummary* features) {
  LogisticFit start{rk::Row(problem.width + 1)};
  if (convergence.max_iterations == 0) return start;
  std::optional<Conditioning> conditioning;
  if (features != nullptr && convergence.tolerance) conditioning.emplace(problem, *features);
  return ctx.iterate("logreg-gd", std::move(start), [&](LogisticFit& fit) {
    const rk::Row gradient = evaluate_model(problem, fit.model, Loss::skip).gradient;
    kernels::add_scaled(fit.model, -step, gradient, fit.model);
    if (!std::isfinite(kernels::dot(fit.model, fit.model))) {
      throw rk::InputError(
          fmt::format("gradient descent diverged with --step {}; lower --step, or use --solver lbfgs", step));
    }
    fit.gradient = get_max_magnitude(gradient);
    if (conditioning) fit.gradient = std::max(fit.gradient, conditioning->measure_raw_gradient(gradient));
    convergence.on_iteration(++fit.iteration_count, fit.gradient);
    return convergence.should_continue(fit.iteration_count, fit.gradient);
  });
}

LogisticFit fit_by_lbfgs(rk::Context& ctx, const LogisticProblem& problem, const ColumnSummary& features,
                         const Convergence& convergence) {
  const Conditioning conditioning(problem, features);
  if (conditioning.whitening) return fit_whitened(ctx, problem, features, *conditioning.whitening, convergence);
  const Standardization& standardization = conditioning.standardization;
  const auto function = [&](rk::Row point) {
    const Evaluation raw = evaluate_model(problem, standardization.get_model(point), Loss::compute);
    return Evaluation{std::move(point), raw.value, standardization.transform_gradient(raw.gradient)};
  };
  // Checkpoints store this type's name, which includes the name and signature of this function.
  struct State {
    Lbfgs solver;
    std::int64_t iteration_count = 0;
  };
  const double value_error =
      4 * std::numeric_limits<double>::epsilon() * std::min(conditioning.offset_ratio, max_raw_offset_ratio);
  const auto last =
      minimize<State>(ctx, function, problem.width + 1, value_error, conditioning.gradient_factor, convergence);
  const Evaluation& optimum = last.solver.get_current();
  return {standardization.get_model(optimum.point), last.iteration_count,
          conditioning.gradient_factor * get_max_magnitude(optimum.gradient)};
}

double compute_logistic_loss(const LogisticProblem& problem, const rk::Row& model) {
  return evaluate_model(problem, model, Loss::compute).value;
}

double compute_logistic_loss(const LogisticProblem& problem, const ColumnSummary& features, const rk::Row& model) {
  double term_sum = 0;
  for (std::size_t i = 0; i < problem.width; ++i) {
    term_sum += std::abs(model[i]) * std::max(-features.columns[i].min, features.columns[i].max);
  }
  if (term_sum <= max_plain_term_sum) return compute_logistic_loss(problem, model);
  const auto compute_margin = [](rk::RowView row, const rk::Row& bound) {
    return rk::Row{add_products_accurately(bound.back(), row, bound)};
  };
  const LogisticProblem margins{problem.features.map(compute_margin, model), problem.labels, problem.row_count, 1};
  const rk::RowView weights = rk::RowView(model).first(problem.width);
  const double penalty = problem.l2 > 0 ? problem.l2 / 2 * kernels::dot(weights, weights) : 0;
  return compute_logistic_loss(margins, {1, 0}) + penalty;
}

}  // namespace apps
