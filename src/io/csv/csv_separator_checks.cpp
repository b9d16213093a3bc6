#include "io/csv/csv_separator_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace rekindle::table {

void check_no_empty_cells(const CsvSample& sample, const SampleRow& header, SampleRows data) {
  if (sample.get_separator() != ' ' || data.empty()) return;
  const std::string& header_line = sample.get_lines()[header.line];
  const bool has_table_width = header.cells.size() == sample.get_width();
  const auto is_shifted = [&](const SampleRow& row) {
    const std::string& line = sample.get_lines()[row.line];
    return std::ranges::count(line, ' ') == std::ranges::count(header_line, ' ') && !line.contains('"') &&
           (!has_table_width || (header_line.starts_with(' ') && !line.starts_with(' ')));
  };
  if (!header_line.contains(' ') || !std::ranges::all_of(data, is_shifted)) return;
  sample.reject_line(header.line,
                     fmt::format("this line or the rows may have empty cells, which a run of spaces cannot mark; if "
                                 "so, save the file with another separator; otherwise use --skip-lines {}",
                                 header.end_line));
}

void check_no_decimal_comma(const CsvSample& sample, const SampleRow& header, SampleRows data) {
  const auto may_be_one_number = [](const SampleRow& row) {
    return !row.cells[0].contains('.') && row.kinds[0] != CellKind::text &&
           (row.cells.size() == 1 || is_digits(row.cells[1]));
  };
  if (header.get_used_cell_count() == 1 && sample.get_width() == 2 && sample.get_separator() == ',' &&
      !sample.get_options().separator && !data.empty() && std::ranges::all_of(data, may_be_one_number)) {
    sample.reject_line(data.front().line,
                       "this is either two columns or one number with a decimal comma; for one number, use "
                       "--separator ';'; for two columns, use --separator ','");
  }
}

}  // namespace rekindle::table
