#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <rekindle/csv_options.hpp>
#include <rekindle/input_file.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/cells.hpp"

namespace rekindle::table {

enum class CellKind { missing, number, text };

struct SampleRow {
  std::size_t line = 0;      ///< the index of its first line
  std::size_t end_line = 0;  ///< the index of the line after it
  bool is_after_blank = false;
  std::vector<std::string_view> cells;
  std::vector<CellKind> kinds;
  std::vector<bool> is_quoted;

  std::size_t count_cells(CellKind kind) const { return std::ranges::count(kinds, kind); }
  std::size_t get_used_cell_count() const { return count_used_cells(cells); }
  bool has_kind(std::size_t column, CellKind kind) const { return column < kinds.size() && kinds[column] == kind; }
};

using SampleRows = std::span<const SampleRow>;

/// The start of a CSV file, split at the separator that yields the most numeric rows of equal width.
class CsvSample {
 public:
  /// `file` and `options` must outlive the sample.
  CsvSample(const InputFile& file, const CsvOptions& options);
  CsvSample(const CsvSample&) = delete;
  CsvSample& operator=(const CsvSample&) = delete;

  const CsvOptions& get_options() const { return options_; }
  char get_separator() const { return best_.separator; }
  std::span<const std::string> get_lines() const { return lines_; }
  /// The index of the first line that is not skipped, blank or a comment.
  std::size_t get_first_line() const { return first_line_; }
  /// Without blank rows and comments.
  SampleRows get_rows() const { return best_.rows; }
  /// The last comment above the first row, split like a row: where NumPy puts a header.
  const SampleRow& get_last_comment() const { return last_comment_; }

  /// The number of cells that rows of numbers use; 0 if no row has a number.
  std::size_t get_width() const { return width_; }
  bool has_table_width(const SampleRow& row) const {
    return row.cells.size() >= width_ && row.get_used_cell_count() <= best_.dominant_width;
  }
  /// The columns that have a number in some row.
  const std::vector<std::size_t>& get_numeric_columns() const { return numeric_columns_; }
  /// The columns that have text and no number.
  const std::vector<std::size_t>& get_text_columns() const { return text_columns_; }

  /// Throws `InputError` for the 0-based `line`.
  [[noreturn]] void reject_line(std::size_t line, const std::string& problem) const;

 private:
  /// The sample as split at one separator. The dominant rows are those of the width that has the most numbers.
  struct SeparatorCandidate {
    char separator = ',';
    std::vector<SampleRow> rows;
    std::size_t dominant_width = 0;
    std::size_t dominant_row_count = 0;
    std::size_t dominant_number_count = 0;
  };

  void read_lines();
  void choose_separator();
  bool wins_tie(const SeparatorCandidate& other) const;
  SeparatorCandidate split_rows(char separator);
  void classify_cells(SampleRow& row, std::string_view record) const;
  void classify_columns();

  const InputFile& file_;
  const CsvOptions& options_;
  std::vector<std::string> lines_;
  std::deque<std::string> multiline_records_;
  std::size_t first_line_ = 0;
  std::optional<std::size_t> last_comment_line_;
  SampleRow last_comment_;
  std::optional<char> declared_separator_;
  SeparatorCandidate best_;
  std::size_t width_ = 0;
  std::vector<std::size_t> numeric_columns_;
  std::vector<std::size_t> text_columns_;
};

}  // namespace rekindle::table
