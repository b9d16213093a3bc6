#include "io/text/columns.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <numeric>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>
#include <span>

#include "io/text/cells.hpp"

namespace rekindle::table {
namespace {

constexpr std::size_t max_listed_names = 100;

/// Empty unless `selector` is a number or a range within `width`. A range such as "2-" ends at the last column.
std::vector<std::size_t> find_columns_by_number(std::string_view selector, std::size_t width) {
  const std::size_t dash = selector.find('-');
  const auto first = parse_number<std::size_t>(selector.substr(0, dash));
  auto last = first;
  if (dash != selector.npos) {
    last = dash + 1 == selector.size() ? width : parse_number<std::size_t>(selector.substr(dash + 1));
  }
  if (!first || !last || *first == 0 || *first > *last || *last > width) return {};
  std::vector<std::size_t> columns(*last - *first + 1);
  std::iota(columns.begin(), columns.end(), *first - 1);
  return columns;
}

std::vector<std::size_t> find_columns_by_name(std::string_view selector, const std::vector<std::string>& names) {
  const auto find_matches = [&](auto matches) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (matches(names[column])) columns.push_back(column);
    }
    return columns;
  };
  auto columns = find_matches([&](std::string_view name) { return name == selector; });
  if (columns.empty()) {
    columns = find_matches([&](std::string_view name) { return equals_ignoring_case(name, selector); });
  }
  if (columns.size() > 1) {
    throw InputError(
        fmt::format("columns {} are all named '{}'; select one by its number", format_columns(columns), selector));
  }
  if (!columns.empty()) return columns;
  const std::string array_prefix = std::string(selector) + '[';
  return find_matches([&](std::string_view name) { return name.starts_with(array_prefix); });
}

[[noreturn]] void reject_unknown_column(std::string_view selector, const std::vector<std::string>& names,
                                        std::size_t width) {
  const std::vector<std::string_view> listed(names.begin(), names.begin() + std::min(names.size(), max_listed_names));
  const std::string name_list = names.empty() ? "have no names"
                                              : fmt::format("are named {}{}", join_strings(listed, ", "),
                                                            listed.size() < names.size() ? ", ..." : "");
  throw InputError(
      fmt::format("there is no column '{}'; the columns are numbered 1 to {} and {}", selector, width, name_list));
}

/// In a header such as "0,1,2", the selector "1" is the number of one column and the name of another.
void check_number_is_not_name(std::string_view selector, std::size_t column, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, selector);
  if (!is_digits(selector) || found == names.end() || names[column] == selector) return;
  throw InputError(
      fmt::format("'{0}' is both the number of a column and the name of column {1}; select one of them as "
                  "the range {0}-{0} or {1}-{1}",
                  selector, found - names.begin() + 1));
}

}  // namespace

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() && (left.empty() || strncasecmp(left.data(), right.data(), left.size()) == 0);
}

std::string join_strings(std::span<const std::string_view> items, std::string_view separator) {
  std::string text;
  for (std::size_t index = 0; index < items.size(); ++index)
    text.append(index > 0 ? separator : "").append(items[index]);
  return text;
}

std::vector<std::size_t> select_columns(const std::vector<std::string>& selectors,
                                        const std::vector<std::string>& names, std::size_t width) {
  std::vector<std::size_t> selected;
  std::vector<bool> is_selected(width);
  for (const std::string& text : selectors) {
    const std::string_view selector = trim_blanks(text);
    std::vector<std::size_t> columns = find_columns_by_number(selector, width);
    if (!columns.empty()) check_number_is_not_name(selector, columns.front(), names);
    if (columns.empty() && !selector.empty()) columns = find_columns_by_name(selector, names);
    if (columns.empty()) reject_unknown_column(selector, names, width);
    for (const std::size_t column : columns) {
      if (is_selected[column]) throw InputError(fmt::format("column {} is selected twice", column + 1));
      is_selected[column] = true;
      selected.push_back(column);
    }
  }
  return selected;
}

std::string format_columns(const std::vector<std::size_t>& columns) {
  std::string text;
  for (std::size_t begin = 0, end = 0; begin < columns.size(); begin = end) {
    for (end = begin + 1; end < columns.size() && columns[end] == columns[end - 1] + 1;) ++end;
    text += fmt::format("{}{}", begin > 0 ? "," : "", columns[begin] + 1);
    if (end > begin + 1) text += fmt::format("-{}", columns[end - 1] + 1);
  }
  return text;
}

}  // namespace rekindle::table
