#include "io/text/cells.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/text/columns.hpp"

namespace rekindle::table {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_blank(char character) { return character == ' ' || character == '\t'; }

std::size_t find_separator(std::string_view text, char separator, std::size_t start) {
  const auto ends_cell = [separator](char character) {
    return character == separator || (separator == ' ' && character == '\t');
  };
  return std::find_if(text.begin() + start, text.end(), ends_cell) - text.begin();
}

std::size_t find_closing_quote(std::string_view text, std::size_t start) {
  for (std::size_t quote = text.find('"', start); quote != npos; quote = text.find('"', quote + 2)) {
    if (quote + 1 == text.size() || text[quote + 1] != '"') return quote;
  }
  return npos;
}

template <class Visit>
bool for_each_cell(std::string_view text, char separator, Visit visit) {
  if (separator == ' ') text = trim_blanks(text);
  for (std::size_t start = 0;;) {
    while (start < text.size() && is_blank(text[start]) && (separator != '\t' || text[start] == ' ')) ++start;
    const bool is_in_quotes = start < text.size() && text[start] == '"';
    const std::size_t closing_offset = is_in_quotes ? find_closing_quote(text, start + 1) : start;
    if (closing_offset == npos) return false;
    const std::size_t end = find_separator(text, separator, closing_offset);
    std::string_view cell = trim_blanks(text.substr(start, end - start));
    if (is_in_quotes && start + cell.size() == closing_offset + 1) cell = trim_blanks(cell.substr(1, cell.size() - 2));
    visit(cell);
    if (end == text.size()) return true;
    start = end + 1;
  }
}

std::optional<double> parse_standard_notation(std::string_view text, char decimal) {
  const fast_float::parse_options format(
      fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus, decimal);
  double value = 0;
  const auto [end, error] = fast_float::from_chars_advanced(text.data(), text.data() + text.size(), value, format);
  const bool is_underflow = error == std::errc::result_out_of_range && std::isfinite(value);
  if ((error != std::errc() && !is_underflow) || end != text.data() + text.size()) return {};
  return value;
}

}  // namespace

std::string_view trim_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool split_cells(std::string_view record, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  return for_each_cell(record, separator, [&](std::string_view cell) { cells.push_back(cell); });
}

bool ends_in_quotes(std::string_view line, char separator, bool starts_in_quotes) {
  if (line.find('"') == npos) return starts_in_quotes;
  if (starts_in_quotes) {
    const std::size_t closing_offset = find_closing_quote(line, 0);
    if (closing_offset == npos) return true;
    line.remove_prefix(std::min(line.size(), find_separator(line, separator, closing_offset) + 1));
  }
  return !for_each_cell(line, separator, [](std::string_view) {});
}

std::size_t count_used_cells(std::span<const std::string_view> cells) {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

bool starts_with_spreadsheet_error(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(",;|\t \""));
  if (word.size() < 3 || word[0] != '#') return false;
  if (word.find_first_not_of('#') == npos) return word.size() < line.size() && line[word.size()] != ' ';
  return word == "#N/A" || (word[1] >= 'A' && word[1] <= 'Z' && (word.ends_with('!') || word.ends_with('?')));
}

bool is_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

bool is_counter(std::span<const std::string_view> cells) {
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (cells[index] != std::to_string(index)) return false;
  }
  return true;
}

std::optional<double> parse_double(std::string_view cell, char decimal) {
  if (const auto value = parse_standard_notation(cell, decimal)) return value;
  constexpr std::string_view typographic_minus = "\xe2\x88\x92";
  std::string text(cell);
  for (std::size_t offset = 0; (offset = text.find(typographic_minus)) != npos && text.size() < 100;) {
    text.replace(offset, typographic_minus.size(), "-");
  }
  // Fortran always prints a decimal mark, which distinguishes its exponents from labels such as "3D7".
  if (const std::size_t offset = text.find_first_of("dD"); offset != npos && text.find(decimal) < offset) {
    text[offset] = 'e';
  }
  return parse_standard_notation(text, decimal);
}

std::optional<double> parse_cell(std::string_view cell, char decimal, std::span<const std::string> missing) {
  if (cell.empty() || std::ranges::contains(missing, cell)) return std::numeric_limits<double>::quiet_NaN();
  if (const auto value = parse_double(cell, decimal)) return value;
  if (cell == "Na") return {};  // sodium, a common column name
  for (const std::string_view word : {"NA", "N/A", "#N/A", "<NA>", "null", "None"}) {
    if (equals_ignoring_case(cell, word)) return std::numeric_limits<double>::quiet_NaN();
  }
  if (equals_ignoring_case(cell, "true")) return 1;
  if (equals_ignoring_case(cell, "false")) return 0;
  return {};
}

bool may_mark_missing_value(std::string_view cell) {
  constexpr std::size_t max_marker_bytes = 20;
  const auto is_unsuitable = [](char character) {
    return character == ',' || character == '\'' || character < ' ' || character > '~';
  };
  const bool may_be_number = std::ranges::any_of(cell, is_digit) && !starts_with_spreadsheet_error(cell);
  return !may_be_number && cell.size() <= max_marker_bytes && std::ranges::none_of(cell, is_unsuitable);
}

std::string suggest_missing_option(std::string_view cell) {
  return may_mark_missing_value(cell) ? fmt::format("; if it marks a missing value, use --missing '{}'", cell) : "";
}

std::string quote_cell(std::string_view cell) {
  constexpr std::size_t max_bytes = 60;
  return fmt::format("{:?}{}", cell.substr(0, max_bytes), cell.size() > max_bytes ? "..." : "");
}

}  // namespace rekindle::table
