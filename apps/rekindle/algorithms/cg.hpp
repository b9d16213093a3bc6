#pragma once

// Conjugate gradient. The matrix and all vectors are split into the same blocks of rows, one per partition. Blocks
// are never shuffled: each iteration shuffles only the entries of one vector that other blocks refer to.

#include <rekindle/matrix_market.hpp>

#include "algorithms/columns.hpp"
#include "algorithms/convergence.hpp"
#include "algorithms/sparse_block.hpp"

namespace apps {

/// `--partitions` blocks, or a count that follows `entry_count`.
RowBlocks choose_row_blocks(const rk::Context& ctx, std::int64_t row_count, std::uint64_t entry_count);

/// The first job on the result throws `InputError` unless the matrix is symmetric with a positive diagonal.
rk::Rdd<SparseBlock> distribute_matrix(const rk::SparseMatrix& matrix, RowBlocks blocks);
/// Runs a job on the result of `distribute_matrix`, which builds and checks all blocks.
void validate_matrix(const rk::Rdd<SparseBlock>& matrix);

/// Converts `column`, which has one single-cell row per row of the matrix, to one record per block.
rk::Rdd<rk::Row> distribute_vector(const rk::Rdd<rk::Row>& column, RowBlocks blocks);
rk::Rdd<rk::Row> make_vector_of_ones(const rk::Rdd<SparseBlock>& matrix);

struct CgFit {
  rk::Rdd<double> x;
  std::int64_t iteration_count = 0;
  /// The measure of convergence: |b - A x| / |b|, recomputed from x.
  double residual = 0;
};

/// Solves A x = b from x = 0. Both should be cached. Throws `InputError` if A is not positive definite.
CgFit solve_cg(rk::Context& ctx, const rk::Rdd<SparseBlock>& matrix, const rk::Rdd<rk::Row>& b,
               const Convergence& convergence);

}  // namespace apps
