#include "io/csv/csv_row_labels.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>

namespace rekindle::table {
namespace {

/// Fewer rows count from 0 too often by chance.
constexpr std::size_t min_counter_rows = 3;
/// The default precision of %g and of C++ streams.
constexpr std::size_t general_format_digits = 6;

/// Whether the numbers have a fixed precision: trailing zeros as from %f and %e, or the six significant digits of %g at
/// several magnitudes. pandas writes the shortest form that reads back exactly.
bool has_printf_notation(SampleRows rows) {
  std::size_t max_digits = 0;
  std::set<std::size_t> fraction_sizes;
  for (const SampleRow& row : rows) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string_view mantissa = row.cells[column].substr(0, row.cells[column].find_first_of("eEdD"));
      if (row.kinds[column] != CellKind::number || !mantissa.contains('.')) continue;
      const std::size_t fraction_size = mantissa.size() - mantissa.find('.') - 1;
      if (fraction_size > 1 && mantissa.ends_with('0')) return true;
      const auto significant = mantissa.substr(std::min(mantissa.size(), mantissa.find_first_of("123456789")));
      const std::size_t digit_count = std::ranges::count_if(significant, is_digit);
      max_digits = std::max(max_digits, digit_count);
      if (digit_count == general_format_digits) fraction_sizes.insert(fraction_size);
    }
  }
  return max_digits == general_format_digits && fraction_sizes.size() > 1;
}

}  // namespace

bool has_counter_column(SampleRows rows) {
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index].cells[0] != std::to_string(index)) return false;
  }
  return true;
}

bool has_quoted_labels(const CsvSample& sample, SampleRows rows) {
  const std::size_t column = sample.get_numeric_columns().back();
  return std::ranges::all_of(rows, [&](const SampleRow& row) {
    const bool has_decimal_comma = row.kinds[0] == CellKind::number && row.cells[0].contains(',');
    return row.is_quoted[0] && !has_decimal_comma && column < row.cells.size() && !row.is_quoted[column];
  });
}

bool may_have_row_labels(const CsvSample& sample, SampleRows rows) {
  if (has_quoted_labels(sample, rows)) return true;
  if (rows.size() < min_counter_rows || !has_counter_column(rows)) return false;
  const bool is_step_counter = sample.get_separator() == ' ' && has_printf_notation(rows);
  return !is_step_counter;
}

}  // namespace rekindle::table
