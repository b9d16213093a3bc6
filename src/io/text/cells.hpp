#pragma once

#include <optional>
#include <rekindle/rounded_integer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The syntax of one CSV record. A space as the separator matches any run of spaces and tabs.
namespace rekindle::table {

/// Removes leading and trailing spaces and tabs.
std::string_view trim_blanks(std::string_view text);

/// Splits a record into trim_blanks cells without their enclosing quotes. A quote counts only at the start of a cell.
/// False if the text ends inside quotes, so that the record continues in the next line.
bool split_cells(std::string_view record, char separator, std::vector<std::string_view>& cells);

/// Whether a record is inside quotes at the end of `line`.
bool ends_in_quotes(std::string_view line, char separator, bool starts_in_quotes);

/// The number of cells, without empty ones at the end.
std::size_t count_used_cells(std::span<const std::string_view> cells);

/// Whether the first cell of `line` is a spreadsheet's error value, such as "#N/A", "#DIV/0!" or "#####".
bool starts_with_spreadsheet_error(std::string_view line);

/// Whether `line` has the form of a comment. `comments` is as in `CsvOptions`.
inline bool is_comment(std::string_view line, std::optional<bool> comments) {
  return line.starts_with('#') && comments != false && !starts_with_spreadsheet_error(line);
}

inline bool is_digit(char character) { return character >= '0' && character <= '9'; }
/// Whether `text` consists of one or more decimal digits.
bool is_digits(std::string_view text);

/// Whether `cells` are 0, 1, 2, ..., the default labels of pandas.
bool is_counter(std::span<const std::string_view> cells);

/// Whether `cell`, which `split_cells` took from `record`, was in quotes.
inline bool is_quoted_cell(std::string_view record, std::string_view cell) {
  return record.substr(0, cell.data() - record.data()).ends_with('"');
}

/// The value of `cell` if all of it is a number. Also accepts "+1", Fortran's "1.0D-3" and a typographic minus.
std::optional<double> parse_double(std::string_view cell, char decimal);

/// Like `parse_double`, but also NaN for an empty cell or a word such as "NA", and 1 and 0 for true and false.
/// `missing` lists further cells that are NaN.
std::optional<double> parse_cell(std::string_view cell, char decimal, std::span<const std::string> missing = {});

/// Whether `cell` is a short word such as "ND" or "-", which an error message can suggest as a value of `--missing`.
bool may_mark_missing_value(std::string_view cell);

/// The end of an error message about `cell`: how to read it as a missing value. Empty if it cannot be one.
std::string suggest_missing_option(std::string_view cell);

/// Formats `cell` for a message: in quotes, truncated, and with control characters escaped.
std::string quote_cell(std::string_view cell);

}  // namespace rekindle::table
