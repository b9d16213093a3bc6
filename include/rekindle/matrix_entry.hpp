#pragma once

#include <cstdint>

namespace rekindle {

/// One entry of a sparse matrix, with indices from 0.
struct MatrixEntry {
  std::int64_t row = 0;     ///< the row index
  std::int64_t column = 0;  ///< the column index
  double value = 0;         ///< 1 in a pattern matrix

  /// Compares the indices and the value.
  bool operator==(const MatrixEntry&) const = default;
};

/// The relation between the two triangles of a matrix.
enum class Symmetry {
  general,         ///< none
  symmetric,       ///< a(j, i) = a(i, j)
  skew_symmetric,  ///< a(j, i) = -a(i, j)
};

}  // namespace rekindle
