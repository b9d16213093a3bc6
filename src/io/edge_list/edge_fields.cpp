#include "io/edge_list/edge_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <rekindle/parse_number.hpp>

#include "io/file_system/file_format.hpp"
#include "io/text/cells.hpp"

namespace rekindle::detail {
namespace {

constexpr std::string_view edge_padding = " \t,;|\"";

/// Accepts "7.0" and "7.000000e+00" from NumPy and pandas, and "1e+05" from R. Rejects "7.000", which may be 7000, and
/// "1.2E+11" from a spreadsheet or "1.23457e+11" from %g, which may have lost digits.
std::optional<std::uint64_t> parse_floating_id(std::string_view text) {
  constexpr std::size_t general_format_digits = 6;
  const auto value = parse_number<double>(text);
  if (!value || !(*value >= 0 && *value < exact_integer_limit)) return {};
  const auto id = static_cast<std::uint64_t>(*value);
  if (static_cast<double>(id) != *value) return {};
  const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
  const std::size_t point = mantissa.find('.');
  const bool has_point = point != std::string_view::npos;
  if (has_point && point + 4 == text.size()) return {};
  const std::size_t mantissa_digits = mantissa.size() - (has_point ? 1 : 0);
  const std::size_t id_digits = std::to_string(id).size();
  // R uses an exponent only where that is shorter, and never with trailing zeros.
  const bool is_shortest_form = text.contains("e+") && text.size() < id_digits && !mantissa.ends_with('0') &&
                                mantissa_digits < general_format_digits;
  return mantissa_digits >= id_digits || is_shortest_form ? std::optional(id) : std::nullopt;
}

std::optional<Edge> parse_edge_with_separator(char separator, std::string_view line, const EdgeFormat& format,
                                              EdgeFields& fields) {
  split_edge_fields(line, separator, fields);
  if (std::max(format.source_column, format.target_column) >= fields.size()) return {};
  const auto source = parse_vertex_id(fields[format.source_column]);
  const auto target = parse_vertex_id(fields[format.target_column]);
  if (!source || !target) return {};
  return Edge(*source, *target);
}

}  // namespace

bool is_blank_edge_line(std::string_view line) {
  return line.find_first_not_of(edge_padding) == std::string_view::npos;
}

std::optional<std::string_view> get_edge_comment(std::string_view line) {
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(edge_padding)));
  if (!line.starts_with('#') && !line.starts_with('%')) return {};
  // The line of sizes below a Matrix Market banner would be read as an edge.
  if (table::starts_with_spreadsheet_error(line) || parse_matrix_market_banner(line)) return {};
  return table::trim_blanks(line.substr(1));
}

void split_edge_fields(std::string_view line, char separator, EdgeFields& fields) {
  const std::size_t mark = line.find_first_of("#\"");
  if (mark != std::string_view::npos && mark > 0 && line[mark] == '#' &&
      (line[mark - 1] == ' ' || line[mark - 1] == '\t')) {
    line = line.substr(0, mark);
  }
  table::split_cells(line, separator, fields);
  fields.resize(table::count_used_cells(fields));
}

std::optional<std::uint64_t> parse_vertex_id(std::string_view field) {
  if (const auto id = parse_number<std::uint64_t>(field)) return id;
  return parse_floating_id(field);
}

std::optional<Edge> parse_edge(std::string_view line, const EdgeFormat& format, EdgeFields& fields) {
  if (const auto edge = parse_edge_with_separator(format.separator, line, format, fields)) return edge;
  // A line may use another separator than the rest of its file, but not two of them.
  if (format.separator != ' ' && line.contains(format.separator)) return {};
  for (const char separator : edge_separators) {
    if (const auto edge = parse_edge_with_separator(separator, line, format, fields)) return edge;
  }
  return {};
}

bool has_only_integers(const EdgeFields& fields) { return std::ranges::all_of(fields, table::is_digits); }

std::string describe_invalid_edge(std::string_view line) {
  return fmt::format(
      "expected two vertex ids (integers from 0 to 2^64-1), found {}{}", table::quote_cell(line),
      table::is_digits(line) ? "; if each line contains a source and all its targets, use --adjacency" : "");
}

std::string describe_integer_count(std::size_t count, std::size_t expected_count) {
  return fmt::format(
      "this line has {} integers, but an earlier one has {}; if each line contains a source and all its targets, use "
      "--adjacency; if the further integers are weights, use --columns 1-2",
      count, expected_count);
}

}  // namespace rekindle::detail
