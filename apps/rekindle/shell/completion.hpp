#pragma once

#include <map>
#include <string>
#include <vector>

namespace apps::shell {

/// The identifiers that can be completed in a session.
struct CompletionContext {
  std::vector<std::string> leading_operators;
  std::vector<std::string> piped_operators;
  /// The column names of each named dataset.
  std::map<std::string, std::vector<std::string>> names;
};

struct Completion {
  /// The text to insert: the candidates' common continuation and, if there is only one, its terminator.
  std::string insertion;
  std::vector<std::string> candidates;
};

/// Completes the operator, name, column or path at the end of `line`.
Completion complete_line(const std::string& line, const CompletionContext& context);

}  // namespace apps::shell
