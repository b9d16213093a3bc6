#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/csv/csv_plan.hpp"
#include "io/csv/csv_total_row.hpp"

namespace rekindle::table {

/// Reads one partition of a plan, which must outlive it.
class CsvReader {
 public:
  CsvReader(const CsvPlan& plan, std::size_t partition);

  /// A cache-sized batch of complete rows, valid until the next call; empty at the end.
  /// Throws `InputError` with the file, line and column of an invalid cell.
  std::span<const double> next();

 private:
  bool open_next_split();
  bool read_row(double* row);
  bool parse_plain_row(std::string_view line, double* row) const;
  bool parse_general_row(std::string_view line, double* row);
  std::uint64_t join_lines(std::string_view first);
  void skip_trailing_empty_rows();
  [[noreturn]] void reject_cell(std::size_t column, const std::string& problem, std::uint64_t lines_back) const;

  const CsvPlan& plan_;
  std::span<const CsvSplit> splits_;  ///< those not yet opened
  std::uint64_t rows_to_skip_;
  std::uint64_t remaining_rows_;
  CsvSplit split_;
  const CsvFormat* format_ = nullptr;
  bool has_fast_path_ = false;
  std::optional<LineScanner> lines_;
  std::optional<TotalRowCheck> total_row_check_;  ///< for a file whose end the plan could not inspect
  std::vector<std::ptrdiff_t> output_indices_;    ///< of each cell in the output row; -1 if it is not selected
  std::vector<std::string_view> cells_;
  std::string multiline_record_;
  std::vector<double> values_;
};

}  // namespace rekindle::table
