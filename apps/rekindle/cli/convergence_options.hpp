#pragma once

#include <string>

#include "algorithms/convergence.hpp"
#include "cli/command.hpp"

namespace apps {

/// `--iterations` and `--tolerance`.
class ConvergenceOptions {
 public:
  struct Specification {
    std::int64_t min_iterations = 0;
    std::int64_t default_iterations;
    double default_tolerance;
    const char* tolerance_help;
  };

  void declare_options(po::options_description& description, const Specification& specification);

  /// `--iterations` without `--tolerance` requests exactly that many iterations. Unless the run is quiet, the result
  /// prints the measure of convergence to standard error, under `measure_name`.
  Convergence make_convergence(const Invocation& invocation, const std::string& measure_name) const;

 private:
  std::int64_t max_iterations_ = 0;
  double tolerance_ = 0;
};

/// If there is a tolerance and `last_measure` exceeds it, prints a warning and marks `report` as not converged.
void report_if_unconverged(const Convergence& convergence, std::int64_t iteration_count, double last_measure,
                           Report& report);

}  // namespace apps
