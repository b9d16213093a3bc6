#include "cli/convergence_options.hpp"

#include <fmt/format.h>

#include "cli/report.hpp"

namespace apps {

void ConvergenceOptions::declare_options(po::options_description& description, const Specification& specification) {
  auto add = description.add_options();
  add("iterations",
      make_integer_value(max_iterations_, "N", {.min = specification.min_iterations})
          ->default_value(specification.default_iterations),
      "the maximum iteration count; without --tolerance, the exact count");
  add("tolerance", make_number_value(tolerance_, "T", specification.default_tolerance), specification.tolerance_help);
}

Convergence ConvergenceOptions::make_convergence(const Invocation& invocation, const std::string& measure_name) const {
  Convergence convergence{.max_iterations = max_iterations_};
  if (invocation.is_provided("tolerance") || !invocation.is_provided("iterations")) convergence.tolerance = tolerance_;
  if (invocation.ctx.quiet()) return convergence;
  using std::chrono::steady_clock;
  convergence.on_iteration = [measure_name, next_print_time = steady_clock::time_point{}](std::int64_t iteration,
                                                                                          double measure) mutable {
    if (iteration > 10 && steady_clock::now() < next_print_time) return;
    next_print_time = steady_clock::now() + std::chrono::milliseconds(200);
    fmt::print(stderr, "iteration {}: {} {:.3e}\n", iteration, measure_name, measure);
  };
  return convergence;
}

void report_if_unconverged(const Convergence& convergence, std::int64_t iteration_count, double last_measure,
                           Report& report) {
  if (!convergence.tolerance || convergence.is_met_by(last_measure)) return;
  fmt::print(stderr,
             "rekindle: warning: did not converge in {} iterations: reached {:.3g}, and the tolerance is {:.3g}; {}\n",
             iteration_count, last_measure, *convergence.tolerance,
             iteration_count < convergence.max_iterations ? "rounding error prevents further progress"
                                                          : "raise --iterations or --tolerance");
  report.result["converged"] = false;
  report.text += "The result has not converged.\n";
}

}  // namespace apps
