#include "algorithms/cg.hpp"

#include <fmt/format.h>

#include "problems.hpp"
#include "workload.hpp"

namespace bench {
namespace {

Digest run_cg(Run& run) {
  const apps::RowBlocks blocks = apps::choose_row_blocks(run.ctx, cg_rows, 7 * cg_rows);
  const auto build = [blocks](std::int64_t block) {
    apps::Entries entries;
    entries.reserve(7 * blocks.get_row_count(block));
    for (std::int64_t row = blocks.get_first_row(block); row < blocks.get_first_row(block + 1); ++row) {
      for_each_laplacian_entry(row,
                               [&](std::int64_t column, double value) { entries.push_back({row, column, value}); });
    }
    return apps::build_block(entries, blocks, block);
  };
  const auto matrix = run.ctx.range(0, blocks.count, 1, blocks.count).map(build).cache();
  const auto b = apps::make_vector_of_ones(matrix).cache();
  b.count();
  run.watch.mark_loaded();
  const double residual = apps::solve_cg(run.ctx, matrix, b, {.max_iterations = cg_iterations}).residual;
  return [residual] { return fmt::format("{:.6e}", residual); };
}

const Registration cg_registration("cg", run_cg);

}  // namespace
}  // namespace bench
