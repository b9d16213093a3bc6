#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include <rekindle/matrix_entry.hpp>

namespace apps {

/// Splits rows into blocks of equal size; the last blocks may be shorter or empty.
struct RowBlocks {
  std::int64_t row_count = 0;
  std::int64_t count = 1;

  std::int64_t get_rows_per_block() const { return (row_count - 1) / count + 1; }
  std::int64_t get_first_row(std::int64_t block) const { return std::min(row_count, block * get_rows_per_block()); }
  std::int64_t get_row_count(std::int64_t block) const { return get_first_row(block + 1) - get_first_row(block); }
  std::int64_t get_block_index(std::int64_t row) const { return row / get_rows_per_block(); }
};

/// A ghost that another block keeps of one of this block's rows. Checkpoints store this type's name.
struct Export {
  std::uint32_t block = 0;
  std::uint32_t row = 0;

  auto operator<=>(const Export&) const = default;
};

/// The rows of a symmetric matrix that one partition holds: the starts, columns and values of compressed sparse rows,
/// with columns numbered as in cg_step.hpp; the exports, ascending; and the number of ghosts. A tuple, because tuples
/// are read in place.
using SparseBlock = std::tuple<std::vector<std::uint32_t>, std::vector<std::uint32_t>, std::vector<double>,
                               std::vector<Export>, std::size_t>;

using Entries = std::vector<rekindle::MatrixEntry>;

/// Sorts entries by row and column, sums repeated ones and drops zeros.
Entries normalize_entries(Entries entries);

/// Takes the same rows of a matrix and of its transpose, normalised, and returns their mean. Throws `InputError` where
/// they differ by more than rounding.
Entries symmetrize_entries(const Entries& entries, const Entries& transposed);

/// Takes normalised entries. Throws `InputError` if one is out of range, or the diagonal is not positive.
SparseBlock build_block(const Entries& entries, RowBlocks blocks, std::int64_t block);

}  // namespace apps
