#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace rekindle::monitor {

/// A terminal whose last line is redrawn. Write errors are ignored, because a closed terminal must not fail the job.
class Terminal {
 public:
  /// The terminal that standard error is connected to, or null. A launcher gives its ranks a pipe and may buffer an
  /// unfinished line, so if `has_launcher` is set this opens the launcher's terminal directly.
  static std::unique_ptr<Terminal> open_for_stderr(bool has_launcher);

  /// Takes ownership of `descriptor`.
  explicit Terminal(int descriptor) : descriptor_(descriptor) {}
  Terminal(const Terminal&) = delete;
  ~Terminal();

  std::size_t get_column_count() const;
  bool is_line_visible() const { return is_line_visible_; }

  /// Replaces the last line with `text`, which must contain no control characters.
  void draw_line(std::string_view text);
  /// Keeps the drawn line on the screen, and starts a new one.
  void finish_line();
  /// Does nothing unless a drawn line is visible.
  void erase_line();

 private:
  void set_line_visible(bool is_visible);
  void write_text(std::string_view text) const;

  int descriptor_;
  bool is_line_visible_ = false;
};

}  // namespace rekindle::monitor
