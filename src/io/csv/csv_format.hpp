#pragma once

#include <cstdint>
#include <rekindle/csv_options.hpp>
#include <rekindle/input_file.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rekindle::table {

/// The format of one CSV file, and the columns selected from it.
struct CsvFormat {
  char separator = ',';
  char decimal = '.';
  std::uint64_t preamble_lines = 0;  ///< titles, comments and the header
  std::size_t cell_count = 0;        ///< in each row; 0 if the file has no rows
  std::vector<std::string> names;    ///< one for each cell, or none
  std::vector<std::size_t> columns;  ///< the selected cell indices, in output order
  std::optional<bool> comments;      ///< this and the following members are as in `CsvOptions`
  std::optional<EmptyRows> empty_rows;
  std::vector<std::string> missing;
  bool round_integers = false;

  /// As "column 2 (mass)", for messages.
  std::string describe_column(std::size_t column) const;
  /// Whether `line` would be read without an error as a row that has a number.
  bool is_valid_row(std::string_view line) const;
};

/// The error message for a line that starts with '#' and may be data.
std::string describe_ambiguous_comment(std::string_view line);

/// Inspects the start of the file. If it is ambiguous, throws an `InputError` that names the option to set.
CsvFormat detect_csv_format(const InputFile& file, const CsvOptions& options, const std::vector<std::string>& columns);

}  // namespace rekindle::table
