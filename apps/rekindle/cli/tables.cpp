#include "cli/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace apps {
namespace {

// Within this range, squares and their sums neither overflow nor underflow.
constexpr double max_magnitude = 1e100;
constexpr double min_magnitude = 1e-100;

void validate_cells(const rk::Table& table, const ColumnSummary& summary) {
  if (summary.row_count == 0 || table.width == 0) throw rk::InputError(table.source + " has no data");
  double largest = 0;
  bool is_complete = true;
  for (const auto& column : summary.columns) {
    largest = std::max({largest, -column.min, column.max});
    is_complete = is_complete && column.count == static_cast<double>(summary.row_count);
  }
  if (largest > 0 && largest < min_magnitude) {
    throw rk::InputError(
        fmt::format("{}: all values are below {} in magnitude; rescale them", table.source, min_magnitude));
  }
  if (is_complete && largest <= max_magnitude) return;
  const Cell cell = find_invalid_cell(table.rows, {.max_magnitude = max_magnitude}).value();
  const std::string cause = std::isnan(cell.value) ? "is missing or NaN; drop or fill such cells first"
                            : std::isinf(cell.value)
                                ? "is infinite"
                                : fmt::format("is {}, and the limit is {}", cell.value, max_magnitude);
  throw rk::InputError(fmt::format("{}: data row {}, column {} {}", table.source, cell.row + 1,
                                   get_column_label(table, cell.column), cause));
}

}  // namespace

ColumnSummary load_and_validate(const rk::Table& table) {
  ColumnSummary summary = summarize_columns(table.rows.cache(), table.width);
  validate_cells(table, summary);
  return summary;
}

std::string get_column_label(const rk::Table& table, std::size_t column) {
  return table.names.empty() || table.names[column].empty() ? std::to_string(column + 1) : table.names[column];
}

std::vector<rk::Row> split_rows(const rk::Row& matrix, std::size_t width) {
  std::vector<rk::Row> rows;
  for (std::size_t offset = 0; offset < matrix.size(); offset += width)
    rows.emplace_back(&matrix[offset], &matrix[offset] + width);
  return rows;
}

std::string format_row_preview(rk::RowView row) {
  constexpr std::size_t max_cell_count = 8;
  return fmt::format("{:11.5g}{}", fmt::join(row.first(std::min(max_cell_count, row.size())), " "),
                     row.size() > max_cell_count ? fmt::format("  and {} more", row.size() - max_cell_count) : "");
}

}  // namespace apps
