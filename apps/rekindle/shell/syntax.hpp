#pragma once

// statement = [NAME "="] step {"|" step};  step = TOKEN {TOKEN}

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace apps::shell {

/// Byte offsets into the line.
struct SourceRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// An error in a statement, detected before any part of it runs.
struct SyntaxError : std::runtime_error {
  SyntaxError(SourceRange range, const std::string& message) : std::runtime_error(message), range(range) {}
  SourceRange range;
};

struct Token {
  enum Kind { bare, symbol, quoted, unterminated };
  Kind kind = bare;
  std::string text;  ///< without quotes and escapes
  SourceRange range;

  bool is_symbol(std::string_view expected) const { return kind == symbol && text == expected; }
};

struct Step {
  Token name;  ///< of an operator or, in the first step, of a dataset
  std::vector<Token> arguments;

  SourceRange get_range() const { return {name.range.begin, (arguments.empty() ? name : arguments.back()).range.end}; }
};

struct Statement {
  std::optional<Token> name;
  std::vector<Step> steps;  ///< none for a blank line or a comment
};

/// Accepts any line, including an incomplete one.
std::vector<Token> tokenize_line(std::string_view line);
/// Throws `SyntaxError`.
Statement parse_statement(std::string_view line);

/// `line`, followed by a line that underlines `range`.
std::string format_caret_diagnostic(std::string_view line, SourceRange range);
/// "; did you mean 'NAME'?" if one of `names` is within a small edit distance of `text`, and otherwise `fallback`.
std::string suggest_name(const std::string& text, const std::vector<std::string>& names, const std::string& fallback);

}  // namespace apps::shell
