#include "shell/syntax.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace apps::shell {
namespace {

constexpr std::string_view white_space = " \t\r\n";
constexpr std::string_view token_delimiters = " \t\r\n|<>=!";

Token read_quoted_token(std::string_view line, std::size_t begin) {
  Token token{Token::unterminated, "", {begin, line.size()}};
  for (std::size_t offset = begin + 1; offset < line.size(); ++offset) {
    if (line[offset] == line[begin]) return {Token::quoted, token.text, {begin, offset + 1}};
    const std::string_view pair = line.substr(offset, 2);
    if (line[begin] == '"' && (pair == "\\\"" || pair == "\\\\" || pair == "\\t")) {
      token.text += line[++offset] == 't' ? '\t' : line[offset];
    } else {
      token.text += line[offset];
    }
  }
  return token;
}

Token read_token(std::string_view line, std::size_t begin) {
  if (line[begin] == '"' || line[begin] == '\'') return read_quoted_token(line, begin);
  std::size_t end = std::min(line.size(), line.find_first_of(token_delimiters, begin));
  const bool is_symbol = end == begin;
  if (is_symbol) end += line[begin] != '|' && line.substr(begin + 1, 1) == "=" ? 2 : 1;
  return {is_symbol ? Token::symbol : Token::bare, std::string(line.substr(begin, end - begin)), {begin, end}};
}

void check_quotes(const Token& token) {
  if (token.kind == Token::unterminated) throw SyntaxError(token.range, "unterminated string");
  if (token.kind == Token::bare && (token.text.starts_with("“") || token.text.starts_with("‘")))
    throw SyntaxError(token.range, "typographic quotes are not supported; use \" or '");
}

std::size_t count_code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::size_t compute_edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c == to[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

}  // namespace

std::vector<Token> tokenize_line(std::string_view line) {
  std::vector<Token> tokens;
  for (std::size_t offset = line.find_first_not_of(white_space); offset < line.size() && line[offset] != '#';) {
    tokens.push_back(read_token(line, offset));
    offset = line.find_first_not_of(white_space, tokens.back().range.end);
  }
  return tokens;
}

Statement parse_statement(std::string_view line) {
  const std::vector<Token> tokens = tokenize_line(line);
  std::ranges::for_each(tokens, check_quotes);
  Statement statement;
  if (tokens.empty()) return statement;
  auto token = tokens.begin();
  if (tokens.size() > 1 && tokens[1].is_symbol("=")) {
    statement.name = *token;
    token += 2;
  }
  for (;; ++token) {
    if (token == tokens.end())
      throw SyntaxError(tokens.back().range, "expected an operator or a name after '" + tokens.back().text + "'");
    if (token->kind != Token::bare)
      throw SyntaxError(token->range, "expected an operator or a name, not '" + token->text + "'");
    const auto end = std::find_if(token, tokens.end(), [](const Token& next) { return next.is_symbol("|"); });
    statement.steps.push_back({*token, {token + 1, end}});
    if (end == tokens.end()) return statement;
    token = end;
  }
}

std::string format_caret_diagnostic(std::string_view line, SourceRange range) {
  std::string printable(line.substr(0, line.find_last_not_of(white_space) + 1));
  std::ranges::replace_if(printable, [](unsigned char c) { return c < ' '; }, ' ');
  const std::size_t width = count_code_points(line.substr(range.begin, range.end - range.begin));
  return "  " + printable + "\n  " + std::string(count_code_points(line.substr(0, range.begin)), ' ') + '^' +
         std::string(std::max<std::size_t>(width, 1) - 1, '~') + '\n';
}

std::string suggest_name(const std::string& text, const std::vector<std::string>& names, const std::string& fallback) {
  std::size_t min_distance = text.size() > 3 ? 3 : 2;
  std::string suggestion = fallback;
  for (const std::string& name : names) {
    const std::size_t distance = compute_edit_distance(text, name);
    if (distance < min_distance) {
      min_distance = distance;
      suggestion = "; did you mean '" + name + "'?";
    }
  }
  return suggestion;
}

}  // namespace apps::shell
