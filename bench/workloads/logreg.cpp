#include "algorithms/logreg.hpp"

#include <fmt/format.h>

#include <rekindle/table.hpp>

#include "workload.hpp"

namespace bench {
namespace {

Digest run_logreg(Run& run) {
  const auto features = rekindle::read_table(run.ctx, run.get_input_path("samples.h5:/features"));
  const auto labels =
      rekindle::read_table(run.ctx, run.get_input_path("samples.h5:/labels"), {.align_with = &features});
  apps::LogisticProblem problem{features.rows.cache(), apps::select_first_column(labels.rows).cache()};
  problem.row_count = static_cast<std::int64_t>(problem.features.count());
  problem.width = features.width;
  problem.labels.count();
  run.watch.mark_loaded();
  const auto fit = apps::fit_by_descent(run.ctx, problem, 1, {.max_iterations = 30});
  return [=] { return fmt::format("{:.9e}", apps::compute_logistic_loss(problem, fit.model)); };
}

const Registration logreg_registration("logreg", run_logreg);

}  // namespace
}  // namespace bench
