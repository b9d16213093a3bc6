#include "monitor/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cassert>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "common/log.hpp"

namespace rekindle::monitor {
namespace {

/// The process that the user started, if it is on this host: `mpirun`, or its parent `rekindle-run`.
std::string get_launcher_pid() {
  std::string pid = std::to_string(::getppid());
  if (std::getenv("REKINDLE_STATUS_FILE") == nullptr) return pid;
  // The parent is the supervisor's rank wrapper, whose ancestors are mpirun and then the supervisor.
  for (int level = 0; level < 2; ++level) {
    std::ifstream status("/proc/" + pid + "/status");
    for (std::string token; status >> token && token != "PPid:";) {
    }
    status >> pid;
  }
  return pid;
}

/// Returns a file descriptor, or -1.
int open_terminal_descriptor(bool has_launcher) {
  if (const char* type = std::getenv("TERM"); type != nullptr && std::string_view(type) == "dumb") return -1;
  if (::isatty(STDERR_FILENO) != 0) return ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  std::error_code ignored;
  if (!has_launcher || !std::filesystem::is_fifo("/proc/self/fd/2", ignored)) return -1;
  const std::string launcher_stderr_path = "/proc/" + get_launcher_pid() + "/fd/2";
  if (!std::filesystem::is_character_file(launcher_stderr_path, ignored)) return -1;
  const int descriptor = ::open(launcher_stderr_path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (::isatty(descriptor) != 0) return descriptor;
  ::close(descriptor);
  return -1;
}

}  // namespace

std::unique_ptr<Terminal> Terminal::open_for_stderr(bool has_launcher) {
  const int descriptor = open_terminal_descriptor(has_launcher);
  return descriptor >= 0 ? std::make_unique<Terminal>(descriptor) : nullptr;
}

Terminal::~Terminal() {
  erase_line();
  ::close(descriptor_);
}

std::size_t Terminal::get_column_count() const {
  winsize size{};
  return ::ioctl(descriptor_, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void Terminal::draw_line(std::string_view text) {
  // Automatic wrapping is disabled for the text, because a character may occupy two columns.
  write_text("\r\033[?7l" + std::string(text) + "\033[K\033[?7h");
  set_line_visible(true);
}

void Terminal::finish_line() {
  assert(is_line_visible_);
  write_text("\n");
  set_line_visible(false);
}

void Terminal::erase_line() {
  if (!is_line_visible_) return;
  write_text("\r\033[K");
  set_line_visible(false);
}

void Terminal::set_line_visible(bool is_visible) {
  is_line_visible_ = is_visible;
  log::set_progress_bar_visible(is_visible);
}

void Terminal::write_text(std::string_view text) const {
  [[maybe_unused]] const auto byte_count = ::write(descriptor_, text.data(), text.size());
}

}  // namespace rekindle::monitor
