#include <fmt/format.h>

#include <cassert>
#include <cmath>
#include <rekindle/parse_number.hpp>
#include <rekindle/rounded_integer.hpp>

#include "shell/operator.hpp"

namespace apps::shell {
namespace {

std::string list_columns(const std::vector<Column>& columns) {
  constexpr std::size_t max_count = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(max_count, columns.size()); ++i) text += (i > 0 ? ", " : "") + columns[i].name;
  return columns.size() > max_count ? fmt::format("{} and {} more", text, columns.size() - max_count) : text;
}

}  // namespace

const Token& OperatorCall::read_token(const char* parameter) {
  if (count_remaining_arguments() > 0) return step_.arguments[next_index_++];
  const std::size_t end = step_.get_range().end;
  throw SyntaxError({end, end}, fmt::format("{} is missing; usage: {}", parameter, usage_));
}

void OperatorCall::reject_argument(const std::string& reason) const {
  assert(next_index_ > 0);
  throw SyntaxError(step_.arguments[next_index_ - 1].range, reason);
}

std::string OperatorCall::read_text(const char* parameter) {
  const Token& token = read_token(parameter);
  if (token.kind == Token::symbol)
    reject_argument(fmt::format("expected {}; put '{}' in quotes", parameter, token.text));
  return token.text;
}

std::string OperatorCall::read_path() {
  const std::string path = read_text("a path");
  const char* home_directory = std::getenv("HOME");
  return path.starts_with("~/") && home_directory != nullptr ? home_directory + path.substr(1) : path;
}

std::int64_t OperatorCall::read_integer(const char* parameter, IntegerRange range) {
  const std::string& literal = read_token(parameter).text;
  if (const auto value = range.parse_integer(literal)) return *value;
  reject_argument(fmt::format("{} must be {}, not '{}'", parameter, range.to_string(), literal));
}

double OperatorCall::read_number(const char* parameter) {
  const std::string& literal = read_token(parameter).text;
  const auto value = rk::parse_number<double>(literal);
  if (!value || std::isnan(*value)) reject_argument(fmt::format("{} must be a number, not '{}'", parameter, literal));
  if (rk::is_rounded_integer(literal, *value)) {
    reject_argument(fmt::format("a double cannot hold the integer {}; the nearest double is {:.0f}", literal, *value));
  }
  return *value;
}

std::size_t OperatorCall::read_column(bool has_argument) {
  if (!has_argument) {
    if (data.columns.size() == 1) return 0;
    throw SyntaxError(step_.get_range(),
                      fmt::format("expected one of the columns {}; usage: {}", list_columns(data.columns), usage_));
  }
  const std::string& name = read_token("a column").text;
  for (const auto key : {&Column::name, &Column::positional_name}) {
    const auto found = std::ranges::find(data.columns, name, key);
    if (found != data.columns.end()) return found - data.columns.begin();
  }
  reject_argument(fmt::format("unknown column '{}'; the columns are {}", name, list_columns(data.columns)));
}

bool OperatorCall::consume_trailing_keyword(std::string_view keyword) {
  if (count_remaining_arguments() == 0) return false;
  if (const Token& last = step_.arguments.back(); last.kind != Token::bare || last.text != keyword) return false;
  step_.arguments.pop_back();
  return true;
}

void OperatorCall::reject_extra_arguments() const {
  if (count_remaining_arguments() == 0) return;
  const Token& first = step_.arguments[next_index_];
  throw SyntaxError({first.range.begin, step_.get_range().end},
                    fmt::format("unexpected argument '{}'; usage: {}", first.text, usage_));
}

}  // namespace apps::shell
