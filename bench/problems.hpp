#pragma once

// The problems that are solved both on Rekindle and in plain MPI.

#include <cstdint>

namespace bench {

/// Lloyd's algorithm on points.h5, starting from its first rows.
constexpr int kmeans_clusters = 32;
constexpr int kmeans_iterations = 20;

/// Conjugate gradient on the 7-point Laplacian of a cube, with ones on the right-hand side.
constexpr std::int64_t cg_side = 100;
constexpr std::int64_t cg_rows = cg_side * cg_side * cg_side;
constexpr int cg_iterations = 150;

/// Calls `entry(column, value)` for each entry in a row of the Laplacian, from left to right.
template <class Entry>
void for_each_laplacian_entry(std::int64_t row, Entry entry) {
  for (std::int64_t stride = cg_side * cg_side; stride > 0; stride /= cg_side) {
    if (row / stride % cg_side > 0) entry(row - stride, -1.0);
  }
  entry(row, 6.0);
  for (std::int64_t stride = 1; stride < cg_rows; stride *= cg_side) {
    if (row / stride % cg_side < cg_side - 1) entry(row + stride, -1.0);
  }
}

}  // namespace bench
