#include "shell/completion.hpp"

#include <algorithm>
#include <filesystem>

#include "shell/syntax.hpp"

namespace apps::shell {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

/// The names of subdirectories end in a slash.
Strings list_directory(std::string directory, bool include_hidden) {
  if (const char* home_directory = std::getenv("HOME"); home_directory != nullptr && directory.starts_with("~/"))
    directory.replace(0, 1, home_directory);
  Strings names;
  std::error_code error;
  for (fs::directory_iterator entry(directory.empty() ? "." : directory, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (include_hidden || !name.starts_with('.')) names.push_back(entry->is_directory(error) ? name + '/' : name);
  }
  return names;
}

Completion match_candidates(Strings candidates, const std::string& prefix, const std::string& terminator) {
  std::erase_if(candidates, [&](const std::string& candidate) { return !candidate.starts_with(prefix); });
  if (candidates.empty()) return {};
  std::ranges::sort(candidates);
  const std::string& first = candidates.front();
  std::size_t common_length = std::ranges::mismatch(first, candidates.back()).in1 - first.begin();
  while (common_length > prefix.size() && (first[common_length] & 0xc0) == 0x80)
    --common_length;  // do not split a UTF-8 sequence
  const bool is_complete = candidates.size() == 1 && !first.ends_with('/');
  return {first.substr(prefix.size(), common_length - prefix.size()) + (is_complete ? terminator : ""), candidates};
}

Completion complete_path(const std::string& line, const Token& partial) {
  const std::size_t name_begin = partial.text.rfind('/') + 1;
  const std::string prefix = partial.text.substr(name_begin);
  const bool opens_quote = partial.kind == Token::bare && partial.text.empty();
  const std::string quote = opens_quote                           ? "\""
                            : partial.kind == Token::unterminated ? line.substr(partial.range.begin, 1)
                                                                  : "";
  Completion completion = match_candidates(list_directory(partial.text.substr(0, name_begin), prefix.starts_with('.')),
                                           prefix, quote + ' ');
  if (opens_quote) completion.insertion.insert(0, quote);
  return completion;
}

}  // namespace

Completion complete_line(const std::string& line, const CompletionContext& context) {
  std::vector<Token> tokens = tokenize_line(line);
  Token partial;
  if (!tokens.empty() && tokens.back().range.end == line.size() && tokens.back().kind != Token::symbol) {
    partial = tokens.back();
    tokens.pop_back();
  }
  if (partial.kind == Token::quoted) return {};
  if (tokens.size() > 1 && tokens[1].is_symbol("=")) tokens.erase(tokens.begin(), tokens.begin() + 2);
  const auto step =
      std::find_if(tokens.rbegin(), tokens.rend(), [](const Token& token) { return token.is_symbol("|"); }).base();
  const std::string operator_name = step != tokens.end() ? step->text : "";
  if (operator_name == "text" || operator_name == "table" || operator_name == "save")
    return complete_path(line, partial);

  Strings candidates;
  const auto add = [&](const Strings& more) { candidates.insert(candidates.end(), more.begin(), more.end()); };
  if (tokens.empty() || operator_name == "help") add(context.leading_operators);
  if ((operator_name.empty() && !tokens.empty()) || operator_name == "help") add(context.piped_operators);
  for (const auto& [name, columns] : context.names) {
    if (tokens.empty() || operator_name == "lineage" || operator_name == "unpersist") {
      candidates.push_back(name);
    } else if (!operator_name.empty() && step != tokens.begin() && name == tokens[0].text) {
      add(columns);
    }
  }
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  return match_candidates(candidates, partial.text,
                          partial.kind == Token::unterminated ? line.substr(partial.range.begin, 1) + ' ' : " ");
}

}  // namespace apps::shell
