#pragma once

#include <cmath>
#include <rekindle/kernels.hpp>
#include <rekindle/rdd.hpp>

namespace apps {

namespace rk = rekindle;

/// The row count and the moments of each column of a table.
struct ColumnSummary {
  std::int64_t row_count = 0;
  std::vector<rk::kernels::Moments> columns;

  rk::Row get_means() const;
  /// The sum of the columns' population variances.
  double get_total_variance() const;
};

ColumnSummary summarize_columns(const rk::Rdd<rk::Row>& rows, std::size_t width);

/// A cell with its zero-based row and column indices.
struct Cell {
  std::int64_t row = 0;
  std::size_t column = 0;
  double value = 0;
};

/// The valid values of a cell. NaN is never valid.
struct CellRule {
  double max_magnitude = 1;
  bool only_zero_or_one = false;

  bool allows(double value) const {
    return only_zero_or_one ? value == 0 || value == 1 : std::abs(value) <= max_magnitude;
  }
};

/// The first cell that violates `rule`.
std::optional<Cell> find_invalid_cell(const rk::Rdd<rk::Row>& rows, CellRule rule);

/// The merge step of a sum of vectors.
inline constexpr auto add_rows = [](rk::Row& total, rk::RowView part) {
  rk::kernels::add_scaled(total, 1, part, total);
};

}  // namespace apps
