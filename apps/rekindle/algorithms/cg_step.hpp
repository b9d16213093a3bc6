#pragma once

// One iteration of conjugate gradient on one block of rows, in the predict-and-recompute form (Meurant; Chen and
// Carson), which needs one exchange and one reduction per iteration and is as stable as the textbook form.
//
// A block keeps copies, called ghosts, of the other blocks' entries that its rows refer to. They follow its own entries
// in x, r and p and are updated in the same way, so only the ghosts of q have to be sent.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <rekindle/kernels.hpp>

namespace apps {

/// Products of the residual r, the direction p and q = A p.
struct CgSums {
  double rr = 0;
  double pq = 0;
  double rq = 0;
  double qq = 0;

  CgSums operator+(const CgSums& other) const { return {rr + other.rr, pq + other.pq, rq + other.rq, qq + other.qq}; }
};

/// The factors of one iteration. The default ones start the solver, given x = r = p = 0 and q = b.
struct CgFactors {
  double alpha = -1;
  double beta = 0;

  static CgFactors compute_next(const CgSums& sums) {
    const double alpha = sums.rr / sums.pq;
    const double next_rr = sums.rr - 2 * alpha * sums.rq + alpha * alpha * sums.qq;
    return {alpha, std::max(0.0, next_rr / sums.rr)};
  }
};

/// The four vectors of a block, stored consecutively in a single array.
template <class Number>
struct CgVectors {
  CgVectors(std::span<Number> all, std::size_t row_count)
      : x(all.first((all.size() - row_count) / 3)),
        r(all.subspan(x.size(), x.size())),
        p(all.subspan(2 * x.size(), x.size())),
        q(all.last(row_count)) {}

  static std::size_t get_size(std::size_t row_count, std::size_t ghost_count) {
    return 4 * row_count + 3 * ghost_count;
  }

  std::span<Number> x, r, p, q;
};

/// Computes the block's next vectors, which may overwrite the old ones, and its partial sums.
CgSums compute_cg_step(const rekindle::kernels::SparseRows& matrix, CgFactors factors, rekindle::RowView old_vectors,
                       rekindle::RowView ghosts_of_q, std::span<double> new_vectors);

/// A block's column indices, converted to positions in its vectors.
struct LocalColumns {
  LocalColumns(std::span<const std::int64_t> global, std::int64_t first_row, std::int64_t row_count);

  std::vector<std::uint32_t> columns;
  std::vector<std::int64_t> ghosts;  ///< the row of each ghost, ascending
};

}  // namespace apps
