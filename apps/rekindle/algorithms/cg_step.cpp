#include "algorithms/cg_step.hpp"

#include <fmt/format.h>

#include <cassert>
#include <limits>

#include <rekindle/error.hpp>

namespace apps {

namespace kernels = rekindle::kernels;
using rekindle::RowView;

CgSums compute_cg_step(const kernels::SparseRows& matrix, CgFactors factors, RowView old_vectors, RowView ghosts_of_q,
                       std::span<double> new_vectors) {
  constexpr std::size_t tile_rows = 256;  // stays in the L1 cache between kernels
  const std::size_t row_count = matrix.starts.size() - 1;
  assert(old_vectors.size() == CgVectors<double>::get_size(row_count, ghosts_of_q.size()));
  const CgVectors<const double> old(old_vectors, row_count);
  const CgVectors<double> next(new_vectors, row_count);
  const auto update = [&](std::size_t offset, RowView q) {
    const std::size_t count = q.size();
    kernels::add_scaled(old.x.subspan(offset, count), factors.alpha, old.p.subspan(offset, count),
                        next.x.subspan(offset, count));
    const std::span<double> r = next.r.subspan(offset, count);
    kernels::add_scaled(old.r.subspan(offset, count), -factors.alpha, q, r);
    kernels::add_scaled(RowView(r), factors.beta, old.p.subspan(offset, count), next.p.subspan(offset, count));
  };
  for (std::size_t offset = 0; offset < row_count; offset += tile_rows)
    update(offset, old.q.subspan(offset, std::min(tile_rows, row_count - offset)));
  update(row_count, ghosts_of_q);

  CgSums sums;
  for (std::size_t offset = 0; offset < row_count; offset += tile_rows) {
    const std::size_t count = std::min(tile_rows, row_count - offset);
    kernels::multiply({matrix.starts.subspan(offset, count + 1), matrix.columns, matrix.values}, RowView(next.p),
                      next.q.subspan(offset, count));
    const RowView r(next.r.subspan(offset, count));
    const RowView p(next.p.subspan(offset, count));
    const RowView q(next.q.subspan(offset, count));
    sums = sums + CgSums{kernels::dot(r, r), kernels::dot(p, q), kernels::dot(r, q), kernels::dot(q, q)};
  }
  return sums;
}

LocalColumns::LocalColumns(std::span<const std::int64_t> global, std::int64_t first_row, std::int64_t row_count) {
  if (global.size() + row_count > std::numeric_limits<std::uint32_t>::max()) {
    throw rekindle::InputError(fmt::format(
        "the matrix block at row {} has {} entries and {} rows, whose sum must be below 2^32; raise --partitions",
        first_row + 1, global.size(), row_count));
  }
  const auto is_own = [&](std::int64_t column) { return column >= first_row && column < first_row + row_count; };
  for (const std::int64_t column : global) {
    if (!is_own(column)) ghosts.push_back(column);
  }
  std::ranges::sort(ghosts);
  ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());
  columns.reserve(global.size());
  for (const std::int64_t column : global) {
    columns.push_back(static_cast<std::uint32_t>(
        is_own(column) ? column - first_row : row_count + (std::ranges::lower_bound(ghosts, column) - ghosts.begin())));
  }
}

}  // namespace apps
