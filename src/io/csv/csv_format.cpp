#include "io/csv/csv_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <rekindle/error.hpp>
#include <set>

#include "io/csv/csv_layout.hpp"
#include "io/csv/csv_row_labels.hpp"
#include "io/text/cells.hpp"
#include "io/text/columns.hpp"

namespace rekindle::table {
namespace {

/// Like "1,234", whose mark may also group thousands.
bool may_group_thousands(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t mark = cell.find_first_of(".,");
  return mark >= 1 && mark <= 3 && cell[0] != '0' && cell.size() == mark + 4 && is_digits(cell.substr(mark + 1));
}

std::string unescape_quotes(std::string_view cell) {
  std::string text;
  for (std::size_t index = 0; index < cell.size(); ++index) {
    text += cell[index];
    if (cell.substr(index).starts_with("\"\"")) ++index;
  }
  return text;
}

/// A header alone is a file without rows. Anything more is not a table of numbers.
void check_has_no_rows(const CsvSample& sample) {
  const SampleRows rows = sample.get_rows();
  const auto lines = sample.get_lines();
  for (std::size_t index = sample.get_options().skip_lines; index < lines.size() && !sample.get_options().comments;
       ++index) {
    const std::string_view line = lines[index];
    if (is_comment(line, {}) && line.size() > 1 && line[1] != ' ' && is_digit(line.back()) &&
        line.find_first_of(",;|\t") != std::string_view::npos) {
      sample.reject_line(index, describe_ambiguous_comment(line));
    }
  }
  if (rows.empty() || (rows.size() == 1 && rows[0].count_cells(CellKind::text) > 0)) return;
  for (const SampleRow& row : rows.subspan(1)) {
    const std::size_t column = std::ranges::find(row.kinds, CellKind::text) - row.kinds.begin();
    if (column == row.kinds.size()) continue;
    sample.reject_line(row.line, fmt::format("column {}: {} is not a number, nor is any cell at the start of the file",
                                             column + 1, quote_cell(row.cells[column])));
  }
  sample.reject_line(rows.back().line, "no cell up to here contains a number");
}

/// All but the unnamed columns at the start of a header, which contain row labels as pandas and R write them.
std::vector<std::size_t> get_default_columns(const CsvSample& sample, SampleRows data, const CsvFormat& format) {
  std::size_t first = 0;
  while (first + 1 < format.names.size() && format.names[first].empty()) ++first;
  std::vector<std::size_t> columns;
  const SampleRow* text_row = nullptr;
  std::size_t text_column = 0;
  for (std::size_t column = first; column < format.cell_count; ++column) {
    const auto has_text = [&](const SampleRow& row) { return row.has_kind(column, CellKind::text); };
    const auto row = std::ranges::binary_search(sample.get_text_columns(), column)
                         ? std::ranges::find_if(data, has_text)
                         : data.end();
    if (row == data.end()) {
      columns.push_back(column);
    } else if (text_row == nullptr) {
      text_row = &*row;
      text_column = column;
    }
  }
  if (format.names.empty() && columns.size() > 1 && columns.front() == 0 && may_have_row_labels(sample, data)) {
    sample.reject_line(
        data.front().line,
        fmt::format("column 1 may contain row labels; if it does, use --columns {}; if it is data, use --columns {}",
                    format_columns({columns.begin() + 1, columns.end()}), format_columns(columns)));
  }
  if (text_row == nullptr) return columns;
  sample.reject_line(
      text_row->line,
      fmt::format("{}: {} is not a number{}", format.describe_column(text_column),
                  quote_cell(text_row->cells[text_column]),
                  columns.empty() ? "" : "; to read the other columns, use --columns " + format_columns(columns)));
}

/// Text instead of all numbers below the header may be units, missing values, or the real header below a title.
void check_row_below_header(const CsvSample& sample, const CsvLayout& layout, const CsvFormat& format) {
  const SampleRow& row = layout.data.front();
  const auto has_text = [&](std::size_t column) { return row.has_kind(column, CellKind::text); };
  const auto has_number = [&](std::size_t column) { return row.has_kind(column, CellKind::number); };
  const auto column = std::ranges::find_if(format.columns, has_text);
  if (column == format.columns.end() || std::ranges::any_of(sample.get_numeric_columns(), has_number)) return;
  std::set<std::string_view> words;
  for (const std::size_t index : format.columns) {
    if (has_text(index)) words.insert(row.cells[index]);
  }
  const std::string missing_advice = std::ranges::all_of(words, may_mark_missing_value)
                                         ? fmt::format("; if this line contains missing values, use --missing '{}'",
                                                       join_strings(std::vector(words.begin(), words.end()), ","))
                                         : "";
  sample.reject_line(row.line, fmt::format("{}: {} is not a number{}; if this line contains units, use "
                                           "--skip-after-header {}; if it is the header, use --skip-lines {}",
                                           format.describe_column(*column), quote_cell(row.cells[*column]),
                                           missing_advice, row.end_line - layout.header->end_line, row.line));
}

/// Without a header below them, leading comments may be the first rows.
void check_leading_comments(const CsvSample& sample, const CsvFormat& format) {
  for (std::size_t index = sample.get_options().skip_lines; index < format.preamble_lines; ++index) {
    const std::string& line = sample.get_lines()[index];
    if (is_comment(line, {}) && format.is_valid_row(line)) sample.reject_line(index, describe_ambiguous_comment(line));
  }
}

char detect_decimal(const CsvSample& sample, SampleRows data, const std::vector<std::size_t>& columns) {
  struct Evidence {
    std::size_t cell_count = 0;
    bool is_certain = false;
    const SampleRow* row = nullptr;
    std::size_t column = 0;
  };
  // Semicolons are used where the comma is the decimal mark; only there may a point group thousands.
  Evidence point{.is_certain = sample.get_separator() != ';'};
  Evidence comma{.is_certain = sample.get_separator() == ';'};
  for (const SampleRow& row : data) {
    for (const std::size_t column : columns) {
      if (!row.has_kind(column, CellKind::number)) continue;
      const std::string_view cell = row.cells[column];
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == std::string_view::npos) continue;
      Evidence& evidence = cell[mark] == '.' ? point : comma;
      if (evidence.cell_count++ == 0) {
        evidence.row = &row;
        evidence.column = column;
      }
      evidence.is_certain = evidence.is_certain || !may_group_thousands(cell);
    }
  }
  const bool is_comma = comma.cell_count > point.cell_count || (comma.cell_count > 0 && !point.is_certain);
  const Evidence& evidence = is_comma ? comma : point;
  const char decimal = is_comma ? ',' : '.';
  if (evidence.is_certain || evidence.cell_count == 0) return decimal;
  sample.reject_line(
      evidence.row->line,
      fmt::format("column {0}: the {1} in {2} may be a decimal {1} or group thousands; if it is a decimal {1}, use "
                  "--decimal '{3}'; otherwise save the numbers without grouping",
                  evidence.column + 1, is_comma ? "comma" : "point", quote_cell(evidence.row->cells[evidence.column]),
                  decimal));
}

}  // namespace

std::string CsvFormat::describe_column(std::size_t column) const {
  if (names.empty() || names[column].empty()) return fmt::format("column {}", column + 1);
  return fmt::format("column {} ({})", column + 1, names[column]);
}

bool CsvFormat::is_valid_row(std::string_view line) const {
  std::vector<std::string_view> row;
  if (!split_cells(line, separator, row) || row.size() < cell_count || count_used_cells(row) > cell_count) return false;
  bool has_number = false;
  for (const std::size_t column : columns) {
    const auto value = parse_cell(row[column], decimal, missing);
    if (!value) return false;
    has_number = has_number || !std::isnan(*value);
  }
  return has_number;
}

std::string describe_ambiguous_comment(std::string_view line) {
  return fmt::format(
      "the line {} may be a comment or a row; if lines that start with # are comments, use --comments yes; if they are "
      "data, use --comments no",
      quote_cell(line));
}

CsvFormat detect_csv_format(const InputFile& file, const CsvOptions& options, const std::vector<std::string>& columns) {
  if (options.decimal && *options.decimal != '.' && *options.decimal != ',') {
    throw InputError(fmt::format("--decimal must be '.' or ',', not {:?}", *options.decimal));
  }
  const CsvSample sample(file, options);
  if (sample.get_width() == 0) {
    check_has_no_rows(sample);
    return {};
  }
  const CsvLayout layout = find_csv_layout(sample);
  CsvFormat format{.separator = sample.get_separator(),
                   .preamble_lines = layout.preamble_lines,
                   .cell_count = sample.get_width(),
                   .comments = options.comments,
                   .empty_rows = options.empty_rows,
                   .missing = options.missing,
                   .round_integers = options.round_integers};
  if (layout.header != nullptr) {
    format.cell_count = std::max(format.cell_count, layout.header->get_used_cell_count());
    if (layout.omits_label_name) format.names.emplace_back();
    for (const std::string_view cell : layout.header->cells) format.names.push_back(unescape_quotes(cell));
    format.names.resize(format.cell_count);
  }
  if (columns.empty()) {
    format.columns = get_default_columns(sample, layout.data, format);
  } else {
    try {
      format.columns = select_columns(columns, format.names, format.cell_count);
    } catch (const InputError& error) {
      throw InputError(file.path + ": " + error.what());
    }
  }
  format.decimal = options.decimal ? *options.decimal : detect_decimal(sample, layout.data, format.columns);
  const bool has_header_row = layout.header != nullptr && layout.header != &sample.get_last_comment();
  if (has_header_row && !layout.data.empty()) check_row_below_header(sample, layout, format);
  if (!has_header_row && !options.comments) check_leading_comments(sample, format);
  return format;
}

}  // namespace rekindle::table
