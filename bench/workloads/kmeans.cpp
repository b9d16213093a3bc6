#include "algorithms/kmeans.hpp"

#include <fmt/format.h>

#include <rekindle/table.hpp>

#include "problems.hpp"
#include "workload.hpp"

namespace bench {
namespace {

Digest run_kmeans(Run& run) {
  const rekindle::Table table = rekindle::read_table(run.ctx, run.get_input_path("points.h5:/points"));
  const auto points = table.rows.cache();
  points.count();
  run.watch.mark_loaded();
  const auto fit = apps::fit_kmeans(run.ctx, points, apps::take_first_rows(points, kmeans_clusters), table.width,
                                    {.max_iterations = kmeans_iterations});
  return [=] {
    const auto assigned = apps::assign_to_centers(points, {fit.centers, table.width});
    return fmt::format("{:.9e}", apps::measure_clusters(assigned, kmeans_clusters).inertia);
  };
}

const Registration kmeans_registration("kmeans", run_kmeans);

}  // namespace
}  // namespace bench
