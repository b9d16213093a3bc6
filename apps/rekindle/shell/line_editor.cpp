#include "shell/line_editor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "shell/interrupt_guard.hpp"
#include "shell/terminal.hpp"

namespace apps::shell {
namespace {

constexpr int max_history_lines = 1000;
constexpr std::size_t max_printed_candidates = 100;

const char* get_prompt(EditLine*) { return prompt; }

}  // namespace

LineEditor::LineEditor(std::function<CompletionContext()> get_context)
    : get_context_(std::move(get_context)),
      output_(::isatty(STDOUT_FILENO) != 0 ? stdout : stderr),
      utf8_(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)),
      history_(history_init()) {
  ::uselocale(utf8_);  // in the C locale, libedit drops all but ASCII
  HistEvent event;
  history(history_, &event, H_SETSIZE, max_history_lines);
  history(history_, &event, H_SETUNIQUE, 1);
  if (const char* home_directory = std::getenv("HOME"))
    history_path_ = std::string(home_directory) + "/.rekindle_history";
  history(history_, &event, H_LOAD, history_path_.c_str());

  editor_ = el_init("rekindle", stdin, output_, stderr);
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_PROMPT, get_prompt);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_HIST, history, history_);
  // Handles SIGTSTP and SIGWINCH, which only the terminal's foreground process group receives.
  el_set(editor_, EL_SIGNAL, ::tcgetpgrp(STDIN_FILENO) == ::getpgrp() ? 1 : 0);
  el_set(editor_, EL_ADDFN, "complete", "Complete a word", handle_tab);
  for (const auto& [key, action] : {std::pair{"^I", "complete"},
                                    {"^R", "em-inc-search-prev"},
                                    {"^W", "ed-delete-prev-word"},
                                    {"\\e[3~", "ed-delete-next-char"},
                                    {"\\e[1~", "ed-move-to-beg"},
                                    {"\\e[4~", "ed-move-to-end"}}) {
    el_set(editor_, EL_BIND, key, action, nullptr);
  }
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
  ::uselocale(LC_GLOBAL_LOCALE);
  if (utf8_ != nullptr) ::freelocale(utf8_);
}

std::optional<std::string> LineEditor::read_line() {
  const InterruptGuard guard(true);
  el_resize(editor_);
  int count = 0;
  const char* input = el_gets(editor_, &count);
  if (input == nullptr) {
    const bool was_signal = guard.is_interrupted() || (count < 0 && errno == EINTR);
    std::fputs("\n", output_);
    return was_signal ? std::optional("") : std::nullopt;
  }
  std::string line = input;
  line.erase(line.find_last_not_of(" \n") + 1);
  if (!line.empty()) {
    HistEvent event;
    history(history_, &event, H_ENTER, line.c_str());
    history(history_, &event, H_SAVE, history_path_.c_str());
  }
  return line;
}

unsigned char LineEditor::handle_tab(EditLine* editor, int) {
  LineEditor* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  const LineInfo* line = el_line(editor);
  const Completion completion = complete_line({line->buffer, line->cursor}, self->get_context_());
  if (!completion.insertion.empty())
    return el_insertstr(editor, completion.insertion.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
  if (completion.candidates.empty()) return CC_ERROR;
  self->print_candidates(completion.candidates);
  return CC_REDISPLAY;
}

void LineEditor::print_candidates(const std::vector<std::string>& candidates) const {
  std::string text;
  int columns = 80;
  el_get(editor_, EL_GETTC, "co", &columns, nullptr);
  for (std::size_t i = 0, line_begin = 0; i < std::min(candidates.size(), max_printed_candidates); ++i) {
    if (i > 0 && std::ssize(text.substr(line_begin) + candidates[i]) + 2 >= columns) {
      text += '\n';
      line_begin = text.size();
    }
    text += candidates[i] + "  ";
  }
  if (candidates.size() > max_printed_candidates)
    text += fmt::format("and {} more", candidates.size() - max_printed_candidates);
  std::fputs(('\n' + escape_control_characters(text) + '\n').c_str(), output_);
}

}  // namespace apps::shell
