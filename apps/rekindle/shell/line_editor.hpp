#pragma once

#include <histedit.h>

#include <clocale>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "shell/completion.hpp"

namespace apps::shell {

inline constexpr const char* prompt = "> ";

/// Reads lines from the terminal on standard input, with editing, history and completion.
class LineEditor {
 public:
  explicit LineEditor(std::function<CompletionContext()> get_context);
  LineEditor(const LineEditor&) = delete;
  ~LineEditor();

  /// Returns `std::nullopt` at the end of input, and an empty line after Ctrl-C.
  std::optional<std::string> read_line();

 private:
  static unsigned char handle_tab(EditLine* editor, int key);
  void print_candidates(const std::vector<std::string>& candidates) const;

  std::function<CompletionContext()> get_context_;
  FILE* output_;
  locale_t utf8_;
  std::string history_path_;
  History* history_;
  EditLine* editor_;
};

}  // namespace apps::shell
