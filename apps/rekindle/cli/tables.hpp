#pragma once

// Validation and formatting of tables for the numerical commands.

#include <rekindle/table.hpp>

#include "algorithms/columns.hpp"

namespace apps {

/// Caches `table` and returns its summary. Throws `InputError` if it is empty, or if a cell is missing or its square
/// could overflow, or if the squares of all cells could underflow.
ColumnSummary load_and_validate(const rk::Table& table);

/// The name of a column or, if it has none, its number from 1.
std::string get_column_label(const rk::Table& table, std::size_t column);

/// The rows of a row-major `matrix`.
std::vector<rk::Row> split_rows(const rk::Row& matrix, std::size_t width);

/// The first few cells of `row`, in aligned columns.
std::string format_row_preview(rk::RowView row);

}  // namespace apps
