#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace rekindle {

/// How a row of empty cells, such as ",,", is read.
enum class EmptyRows {
  skip,     ///< the row is ignored
  missing,  ///< every cell of the row is NaN
};

/// The format of a CSV file. Unset members are detected from the start of each file, and an ambiguous file is an
/// `InputError`. Error messages name each member as its command-line option: `--skip-lines` for `skip_lines`.
struct CsvOptions {
  std::optional<char> separator;        ///< the cell separator; a space matches any run of spaces and tabs
  std::optional<char> decimal;          ///< the decimal mark: '.' or ','
  std::optional<bool> header;           ///< whether the first row names the columns
  std::size_t skip_lines = 0;           ///< lines to ignore at the start of each file
  std::size_t skip_after_header = 0;    ///< lines to ignore below the header, such as units
  std::optional<bool> comments;         ///< whether lines that start with '#' are comments
  std::optional<EmptyRows> empty_rows;  ///< if unset, empty rows are skipped after the last row and rejected before it
  std::vector<std::string> missing;     ///< cells to read as NaN, in addition to "NA", "null" and similar markers
  bool round_integers = false;          ///< round an integer that a double cannot represent, instead of rejecting it
};

}  // namespace rekindle
