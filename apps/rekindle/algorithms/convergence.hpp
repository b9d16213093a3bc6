#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace apps {

/// The stopping criteria of an iterative algorithm, and its progress callback.
struct Convergence {
  std::int64_t max_iterations = 0;
  /// The limit on the measure that each algorithm defines. If unset, the algorithm runs `max_iterations` iterations.
  std::optional<double> tolerance;
  std::function<void(std::int64_t iteration, double measure)> on_iteration = [](std::int64_t, double) {};

  bool is_met_by(double measure) const { return tolerance && measure <= *tolerance; }
  bool should_continue(std::int64_t iteration_count, double measure) const {
    return iteration_count < max_iterations && !is_met_by(measure);
  }
};

}  // namespace apps
