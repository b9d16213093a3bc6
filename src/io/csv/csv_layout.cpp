#include "io/csv/csv_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "io/csv/csv_first_row.hpp"
#include "io/csv/csv_row_labels.hpp"
#include "io/csv/csv_separator_checks.hpp"

namespace rekindle::table {
namespace {

/// Every byte outside ASCII counts as part of a letter.
bool is_letter(char byte) {
  return static_cast<unsigned char>(byte) >= 0x80 || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/// "m2" is a name; "12 kg", "<0.5", "?" and "#DIV/0!" may be malformed numbers.
bool is_name(std::string_view cell) {
  return std::any_of(cell.begin(), std::ranges::find_if(cell, is_digit), is_letter) &&
         !starts_with_spreadsheet_error(cell);
}

class LayoutFinder {
 public:
  explicit LayoutFinder(const CsvSample& sample)
      : sample_(sample),
        options_(sample.get_options()),
        rows_(sample.get_rows()),
        numeric_columns_(sample.get_numeric_columns()) {}

  CsvLayout find_layout() const {
    if (options_.header == true) return use_first_row_as_header();
    if (options_.header == false) return use_first_row_as_data();
    if (const SampleRow* header = find_header()) return check_header(*header);

    const SampleRows data = skip_titles();
    if (data.size() < rows_.size() && !data.front().is_after_blank) {
      const SampleRow& previous_row = data.data()[-1];
      if (is_one_cell_short(previous_row) && previous_row.is_quoted[0] && has_quoted_labels(sample_, data)) {
        return make_layout(previous_row);
      }
      check_title(previous_row, data);
    }
    check_first_row_is_valid(data);
    if (is_numeric_header_over_labels(sample_, data)) return make_layout(data.front());
    check_no_later_header(data);
    if (data.size() == rows_.size() && has_header_in_comment()) return make_layout_with_comment_header();
    if (may_start_with_header(data)) reject_header_or_data(data.front(), "--header no");
    return make_layout_without_header(data);
  }

 private:
  std::size_t count_in_numeric_columns(const SampleRow& row, CellKind kind) const {
    return std::ranges::count_if(numeric_columns_, [&](std::size_t column) { return row.has_kind(column, kind); });
  }

  /// Whether the numeric columns have a number and no text.
  bool is_numeric_row(const SampleRow& row) const {
    return count_in_numeric_columns(row, CellKind::text) == 0 && count_in_numeric_columns(row, CellKind::number) > 0;
  }

  /// "true" and "inf" are numbers, but also names, so they do not count.
  bool has_numeral(const SampleRow& row) const {
    return std::ranges::any_of(numeric_columns_, [&](std::size_t column) {
      return row.has_kind(column, CellKind::number) && std::ranges::any_of(row.cells[column], is_digit);
    });
  }

  /// One cell of text and then separators, as a spreadsheet saves a title.
  bool is_padded_title(const SampleRow& row) const {
    return sample_.get_width() > 1 && row.get_used_cell_count() == 1 && row.kinds[0] == CellKind::text;
  }

  bool is_text_row(const SampleRow& row) const {
    return sample_.has_table_width(row) && !is_padded_title(row) && !has_numeral(row) &&
           count_in_numeric_columns(row, CellKind::text) > 0;
  }

  bool is_one_cell_short(const SampleRow& row) const { return row.cells.size() + 1 == sample_.get_width(); }

  /// Leading columns may be unnamed, as row labels are. The names of numeric columns must be distinct.
  bool names_every_column(const SampleRow& row) const {
    std::set<std::string_view> names;
    std::size_t column = std::ranges::find_if_not(row.cells, &std::string_view::empty) - row.cells.begin();
    for (; column < sample_.get_width(); ++column) {
      if (row.cells[column].empty()) return false;
      if (std::ranges::binary_search(numeric_columns_, column) && !names.insert(row.cells[column]).second) return false;
    }
    return true;
  }

  /// False for a text row that could be data with malformed cells, such as "ND,ND" or "12 kg,3 kg".
  bool has_names(const SampleRow& row) const {
    const auto is_same = [&](std::size_t column) { return row.cells[column] == row.cells[numeric_columns_.front()]; };
    if (numeric_columns_.size() > 1 && std::ranges::all_of(numeric_columns_, is_same)) return false;
    const std::string_view last_word = row.cells[0].substr(row.cells[0].rfind(' ') + 1);
    if (sample_.get_width() == 1 && last_word != row.cells[0] && parse_double(last_word, '.')) return false;
    return std::ranges::any_of(numeric_columns_, [&](std::size_t column) {
      return row.kinds[column] == CellKind::text && is_name(row.cells[column]);
    });
  }

  bool may_start_with_header(SampleRows rows) const {
    return find_header_evidence(sample_, rows) != HeaderEvidence::none;
  }

  /// In a table with text, a line that has a value may be a row whose text contains the separator, or lacks a cell.
  bool may_be_row_with_text(const SampleRow& row) const {
    const auto is_row_with_text = [&](const SampleRow& other) {
      return sample_.has_table_width(other) && has_numeral(other) && other.count_cells(CellKind::text) > 0;
    };
    return row.count_cells(CellKind::text) < row.cells.size() && std::ranges::any_of(rows_, is_row_with_text);
  }

  /// A title cannot be a row of the table, and has at least as many words as numbers.
  bool is_title(const SampleRow& row) const {
    if (&row == &rows_.back()) return false;
    if (sample_.has_table_width(row)) return is_padded_title(row) && (&row)[1].is_after_blank;
    if (may_be_row_with_text(row)) return false;
    std::size_t word_count = 0;
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string_view cell = row.cells[column];
      const bool is_word = std::ranges::any_of(cell, is_letter) || std::ranges::none_of(cell, is_digit);
      if (row.kinds[column] == CellKind::text && is_word) ++word_count;
    }
    return !is_numeric_row(row) && word_count >= std::max<std::size_t>(1, row.count_cells(CellKind::number));
  }

  SampleRows skip_titles() const {
    return {std::ranges::find_if_not(rows_, [&](const SampleRow& row) { return is_title(row); }), rows_.end()};
  }

  /// Looks in the last block of lines that has a text row above the first numeric row. Blank lines separate blocks.
  const SampleRow* find_header() const {
    auto end = std::ranges::find_if(
        rows_, [&](const SampleRow& row) { return sample_.has_table_width(row) && is_numeric_row(row); });
    while (end != rows_.begin() && !is_text_row(end[-1])) --end;
    if (end == rows_.begin()) return nullptr;
    auto begin = end - 1;
    while (begin != rows_.begin() && !begin->is_after_blank) --begin;

    const SampleRow* header = nullptr;
    for (const SampleRow& row : SampleRows(begin, end)) {
      if (!is_text_row(row)) continue;
      if (header == nullptr || names_every_column(row) ||
          row.count_cells(CellKind::text) > header->count_cells(CellKind::text)) {
        header = &row;
      }
      if (names_every_column(row)) break;
    }
    for (const SampleRow& row : SampleRows(&*begin, header)) {
      if (sample_.has_table_width(row) && has_numeral(row)) reject_malformed_row(row);
    }
    return header;
  }

  /// A header that leaves columns unnamed may be a row of group names above a header of numbers.
  CsvLayout check_header(const SampleRow& header) const {
    if (!has_names(header)) reject_malformed_row(header);
    const CsvLayout layout = make_layout(header);
    check_no_empty_cells(sample_, header, layout.data);
    if (names_every_column(header) || layout.data.empty()) return layout;
    const SampleRow& first = layout.data.front();
    if (sample_.has_table_width(first) && is_numeric_row(first) && may_start_with_header(layout.data)) {
      reject_header_or_data(first, get_header_option(header));
    }
    return layout;
  }

  /// Prose can split into as many cells as the table has columns, so it does not show that the first row is data.
  bool has_header_in_comment() const {
    const SampleRow& first = rows_.front();
    if (!is_text_row(sample_.get_last_comment()) || !sample_.has_table_width(first)) return false;
    if (count_in_numeric_columns(first, CellKind::text) > 0) return false;
    const auto is_prose = [](std::string_view cell) { return cell.find_first_of(" :") != std::string_view::npos; };
    const bool may_be_prose =
        sample_.get_separator() == ' ' || std::ranges::any_of(sample_.get_last_comment().cells, is_prose);
    const HeaderEvidence evidence = find_header_evidence(sample_, rows_);
    if (may_be_prose) return evidence == HeaderEvidence::none;
    return evidence < (options_.header == true ? HeaderEvidence::counter : HeaderEvidence::numbers);
  }

  CsvLayout use_first_row_as_header() const {
    if (has_header_in_comment()) return make_layout_with_comment_header();
    const SampleRow& header = rows_.front();
    const CsvLayout layout = make_layout(header);
    check_no_decimal_comma(sample_, header, layout.data);
    if (layout.omits_label_name) return layout;
    check_no_empty_cells(sample_, header, layout.data);
    if (header.cells.size() < sample_.get_width()) reject_header_width(header);
    return layout;
  }

  CsvLayout use_first_row_as_data() const {
    const SampleRows data = skip_titles();
    check_first_row_width(data.front());
    return make_layout_without_header(data);
  }

  /// Text directly above the data may be a header that shows that the rows are split differently.
  void check_title(const SampleRow& title, SampleRows data) const {
    const auto has_fraction = [](const SampleRow& row) {
      return row.kinds[0] == CellKind::number && row.cells[0].contains('.');
    };
    // A line of metadata such as "178,13,class_0" names no columns.
    const bool has_numbers = title.count_cells(CellKind::number) > 0;
    if (has_numbers && (!is_one_cell_short(title) || std::ranges::any_of(data, has_fraction))) return;
    check_no_decimal_comma(sample_, title, data);
    if (is_one_cell_short(title)) {
      sample_.reject_line(
          title.line,
          fmt::format("this line has one cell fewer than the rows; if it is the header and column 1 contains row "
                      "labels, use {}; if it is a title, use --skip-lines {}",
                      get_header_option(title), title.end_line));
    }
    check_no_empty_cells(sample_, title, data);
    // Split at spaces, a title has any number of cells.
    const bool may_be_header = sample_.get_separator() != ' ' || title.cells.size() == sample_.get_width() + 1;
    if (title.get_used_cell_count() > 1 && may_be_header) reject_header_width(title);
  }

  void check_first_row_width(const SampleRow& first) const {
    if (sample_.has_table_width(first)) return;
    std::string advice;
    if (is_one_cell_short(first) && options_.header != false) {
      advice = "; if it is the header and column 1 contains row labels, use " + get_header_option(first);
    } else if (first.cells.size() > sample_.get_width() && first.count_cells(CellKind::text) > 0) {
      advice = "; if it is a row, quote the cells that contain the separator";
    }
    sample_.reject_line(
        first.line,
        fmt::format("the row has {} cells where {} are expected; if it is not part of the table, use --skip-lines {}{}",
                    first.cells.size(), sample_.get_width(), first.end_line, advice));
  }

  void check_first_row_is_valid(SampleRows data) const {
    const SampleRow& first = data.front();
    check_first_row_width(first);
    if (is_padded_title(first) && data.size() > 1) {
      sample_.reject_line(
          first.line,
          fmt::format(
              "{} may be a title or a row; if it is a title, use --skip-lines {}; if it is data, use --header no",
              quote_cell(first.cells[0]), first.end_line));
    }
    if (count_in_numeric_columns(first, CellKind::text) > 0) reject_malformed_row(first);
  }

  /// Metadata such as "Year,2024" above the header looks like rows with labels.
  void check_no_later_header(SampleRows data) const {
    for (const SampleRow& row : data) {
      if (row.count_cells(CellKind::text) == 0) return;
      if (is_text_row(row) && names_every_column(row) && has_names(row)) reject_malformed_row(row);
    }
  }

  std::string get_header_option(const SampleRow& row) const {
    const bool is_first = &row == &rows_.front();
    return is_first ? "--header yes" : fmt::format("--skip-lines {} --header yes", row.line);
  }

  [[noreturn]] void reject_malformed_row(const SampleRow& row) const {
    const std::size_t column =
        *std::ranges::find_if(numeric_columns_, [&](std::size_t index) { return row.has_kind(index, CellKind::text); });
    sample_.reject_line(row.line, fmt::format("column {}: {} is not a number; if this line is the header, use {}; if "
                                              "it is not part of the table, use --skip-lines {}{}",
                                              column + 1, quote_cell(row.cells[column]), get_header_option(row),
                                              row.end_line, suggest_missing_option(row.cells[column])));
  }

  [[noreturn]] void reject_header_or_data(const SampleRow& row, const std::string& data_option) const {
    sample_.reject_line(
        row.line,
        fmt::format("the line {} may be a header or a row; if it is the header, use {}; if it is data, use {}",
                    table::quote_cell(sample_.get_lines()[row.line]), get_header_option(row), data_option));
  }

  [[noreturn]] void reject_header_width(const SampleRow& header) const {
    sample_.reject_line(
        header.line,
        fmt::format("the header has {} names, but the rows have {} cells; if it is a title, use --skip-lines {}",
                    header.get_used_cell_count(), sample_.get_width(), header.end_line));
  }

  CsvLayout make_layout(const SampleRow& header) const {
    const std::size_t preamble_lines = header.end_line + options_.skip_after_header;
    const SampleRows data(std::ranges::lower_bound(rows_, preamble_lines, {}, &SampleRow::line), rows_.end());
    return {&header, is_one_cell_short(header), data, preamble_lines};
  }

  CsvLayout make_layout_without_header(SampleRows data) const {
    return {.data = data, .preamble_lines = data.size() == rows_.size() ? sample_.get_first_line() : data.front().line};
  }

  CsvLayout make_layout_with_comment_header() const {
    return {.header = &sample_.get_last_comment(), .data = rows_, .preamble_lines = sample_.get_first_line()};
  }

  const CsvSample& sample_;
  const CsvOptions& options_;
  SampleRows rows_;
  const std::vector<std::size_t>& numeric_columns_;
};

}  // namespace

CsvLayout find_csv_layout(const CsvSample& sample) { return LayoutFinder(sample).find_layout(); }

}  // namespace rekindle::table
