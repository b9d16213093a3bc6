#include "algorithms/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <rekindle/kernels.hpp>

namespace apps {
namespace {

using rekindle::kernels::add_scaled;
using rekindle::kernels::dot;

constexpr std::size_t history_length = 20;
constexpr int max_trials = 30;
// The Wolfe conditions.
constexpr double sufficient_decrease = 1e-4;
constexpr double sufficient_curvature = 0.9;
// Values this close differ only by rounding error, so the line search then tests the slope alone.
constexpr double min_value_error = 1e-12;

}  // namespace

std::vector<double> Lbfgs::compute_direction() const {
  std::vector<double> direction = current_.gradient;
  std::vector<double> alphas(steps_.size());
  for (std::size_t i = steps_.size(); i-- > 0;) {
    alphas[i] = dot(steps_[i], direction) / dot(steps_[i], gradient_changes_[i]);
    add_scaled(direction, -alphas[i], gradient_changes_[i], direction);
  }
  if (!steps_.empty()) {
    const std::vector<double>& change = gradient_changes_.back();
    const double scale = dot(steps_.back(), change) / dot(change, change);
    for (double& value : direction) value *= scale;
  }
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const double beta = dot(gradient_changes_[i], direction) / dot(steps_[i], gradient_changes_[i]);
    add_scaled(direction, alphas[i] - beta, steps_[i], direction);
  }
  for (double& value : direction) value = -value;
  return direction;
}

void Lbfgs::accept_point(Evaluation next) {
  std::vector<double> step(next.point.size());
  std::vector<double> change(next.point.size());
  add_scaled(next.point, -1, current_.point, step);
  add_scaled(next.gradient, -1, current_.gradient, change);
  current_ = std::move(next);
  if (!std::isnormal(dot(change, change)) || dot(step, change) <= 0) return;
  if (steps_.size() == history_length) {
    steps_.erase(steps_.begin());
    gradient_changes_.erase(gradient_changes_.begin());
  }
  steps_.push_back(std::move(step));
  gradient_changes_.push_back(std::move(change));
}

bool Lbfgs::take_step(const Function& evaluate, double value_error) {
  const std::vector<double> direction = compute_direction();
  const double slope = dot(current_.gradient, direction);
  if (!(slope < 0)) return false;
  double lower_bound = 0;
  double upper_bound = std::numeric_limits<double>::infinity();
  double length = 1;
  for (int trial = 0; trial < max_trials; ++trial) {
    std::vector<double> point(direction.size());
    add_scaled(current_.point, length, direction, point);
    if (point == current_.point) return false;
    Evaluation next = evaluate(std::move(point));
    const double next_slope = dot(next.gradient, direction);
    const double rise = next.value - current_.value;
    const bool decreased = std::abs(rise) <= std::max(min_value_error, value_error) * std::abs(current_.value)
                               ? next_slope <= -sufficient_curvature * slope
                               : rise <= sufficient_decrease * length * slope;
    if (decreased && next_slope >= sufficient_curvature * slope) {
      accept_point(std::move(next));
      return true;
    }
    if (decreased) {
      lower_bound = length;
    } else {
      upper_bound = length;
    }
    length = std::isinf(upper_bound) ? 4 * length : std::lerp(lower_bound, upper_bound, lower_bound == 0 ? 0.25 : 0.5);
  }
  return false;
}

}  // namespace apps
