#include "algorithms/sparse_block.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include <rekindle/error.hpp>

#include "algorithms/cg_step.hpp"

namespace apps {
namespace {

using rekindle::InputError;
using rekindle::MatrixEntry;
using Position = std::pair<std::int64_t, std::int64_t>;

// Relative to the diagonal: assembly leaves rounding errors even where entries should cancel.
constexpr double symmetry_tolerance = 1e-12;
// The solver squares products with the matrix.
constexpr double max_entry_magnitude = 1e100;
constexpr double min_diagonal = 1e-100;

constexpr auto get_position = [](const MatrixEntry& entry) { return Position(entry.row, entry.column); };

double find_diagonal_value(const Entries& entries, std::int64_t row) {
  const auto found = std::ranges::lower_bound(entries, Position(row, row), {}, get_position);
  return found != entries.end() && get_position(*found) == Position(row, row) ? found->value : 0;
}

void check_magnitude(const MatrixEntry& entry) {
  if (std::abs(entry.value) <= max_entry_magnitude) return;
  throw InputError(fmt::format("entry ({}, {}) is {}", entry.row + 1, entry.column + 1,
                               std::isnan(entry.value) ? "NaN"
                               : std::isinf(entry.value)
                                   ? "infinite"
                                   : fmt::format("{}, and the limit is {}", entry.value, max_entry_magnitude)));
}

void check_diagonal(std::int64_t row, double value) {
  if (value <= 0) {
    throw InputError(fmt::format("the matrix is not positive definite: entry ({0}, {0}) is {1}", row + 1, value));
  }
  if (value < min_diagonal) {
    throw InputError(fmt::format("entry ({0}, {0}) is {1}, and the limit is {2}", row + 1, value, min_diagonal));
  }
}

/// A stable counting sort by row, unless most rows are empty, and then by column within each row.
void sort_by_position(Entries& entries) {
  if (std::ranges::is_sorted(entries, {}, get_position)) return;
  const auto [first, last] = std::ranges::minmax(entries, {}, &MatrixEntry::row);
  if (last.row - first.row > std::ssize(entries)) {
    std::ranges::stable_sort(entries, {}, get_position);
    return;
  }
  std::vector<std::size_t> starts(last.row - first.row + 3);
  for (const MatrixEntry& entry : entries) ++starts[entry.row - first.row + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Entries sorted(entries.size());
  for (const MatrixEntry& entry : entries) sorted[starts[entry.row - first.row + 1]++] = entry;
  for (std::size_t row = 0; row + 1 < starts.size(); ++row) {
    const std::span cells(sorted.data() + starts[row], sorted.data() + starts[row + 1]);
    if (!std::ranges::is_sorted(cells, {}, &MatrixEntry::column))
      std::ranges::stable_sort(cells, {}, &MatrixEntry::column);
  }
  entries = std::move(sorted);
}

}  // namespace

Entries normalize_entries(Entries entries) {
  sort_by_position(entries);
  std::size_t kept_count = 0;
  for (const MatrixEntry& entry : entries) {
    if (kept_count > 0 && get_position(entries[kept_count - 1]) == get_position(entry)) {
      entries[kept_count - 1].value += entry.value;
    } else {
      entries[kept_count++] = entry;
    }
  }
  entries.resize(kept_count);
  std::erase_if(entries, [](const MatrixEntry& entry) { return entry.value == 0; });
  return entries;
}

Entries symmetrize_entries(const Entries& entries, const Entries& transposed) {
  Entries mean;
  mean.reserve(entries.size());
  for (std::span left(entries), right(transposed); !left.empty() || !right.empty();) {
    const Position position = get_position(
        right.empty() || (!left.empty() && get_position(left[0]) < get_position(right[0])) ? left[0] : right[0]);
    const auto take = [position](std::span<const MatrixEntry>& rest) {
      return !rest.empty() && get_position(rest[0]) == position ? std::exchange(rest, rest.subspan(1))[0].value : 0;
    };
    const double value = take(left);
    const double mirrored = take(right);
    const auto [row, column] = position;
    check_magnitude({row, column, value});
    check_magnitude({column, row, mirrored});
    if (value != mirrored &&
        std::abs(value - mirrored) > symmetry_tolerance * std::abs(find_diagonal_value(entries, row))) {
      throw InputError(fmt::format("the matrix is not symmetric: entry ({0}, {1}) is {2}, but entry ({1}, {0}) is {3}",
                                   row + 1, column + 1, value, mirrored));
    }
    mean.push_back({row, column, (value + mirrored) / 2});
  }
  return mean;
}

SparseBlock build_block(const Entries& entries, RowBlocks blocks, std::int64_t block) {
  const std::int64_t first = blocks.get_first_row(block);
  const std::int64_t end = blocks.get_first_row(block + 1);
  std::vector<std::uint32_t> starts{0};
  std::vector<std::int64_t> columns;
  std::vector<double> values;
  std::vector<Export> exports;
  columns.reserve(entries.size());
  values.reserve(entries.size());
  auto entry = entries.begin();
  for (std::int64_t row = first; row < end; ++row) {
    double diagonal = 0;
    for (; entry != entries.end() && entry->row == row; ++entry) {
      check_magnitude(*entry);
      if (entry->column == row) diagonal = entry->value;
      // By symmetry, the blocks that this row refers to are those that refer to it.
      if (entry->column < first || entry->column >= end) {
        const Export exported{static_cast<std::uint32_t>(blocks.get_block_index(entry->column)),
                              static_cast<std::uint32_t>(row - first)};
        if (exports.empty() || exports.back() != exported) exports.push_back(exported);
      }
      columns.push_back(entry->column);
      values.push_back(entry->value);
    }
    check_diagonal(row, diagonal);
    starts.push_back(static_cast<std::uint32_t>(columns.size()));
  }
  std::ranges::stable_sort(exports, {}, &Export::block);
  LocalColumns local(columns, first, end - first);
  return {std::move(starts), std::move(local.columns), std::move(values), std::move(exports), local.ghosts.size()};
}

}  // namespace apps
