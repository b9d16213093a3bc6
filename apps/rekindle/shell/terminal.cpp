#include "shell/terminal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace apps::shell {
namespace {

bool is_this_host(const char* host) {
  utsname names{};
  return host != nullptr && ::uname(&names) == 0 && std::string_view(names.nodename) == host;
}

void redirect_stream(int stream, const std::string& path) {
  const int terminal = ::open(path.c_str(), O_RDWR | O_NOCTTY);
  if (terminal < 0) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  ::fcntl(stream, F_DUPFD_CLOEXEC, 0);  // if the pipe closes, `mpirun` treats the rank as terminated
  ::dup2(terminal, stream);
  ::close(terminal);
}

/// The path of the terminal behind the parent process's `stream`, or an empty string.
std::string find_launcher_terminal(int stream) {
  std::error_code ignored_error;
  const std::string path =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", ::getppid(), stream), ignored_error);
  return path.starts_with("/dev/pts/") || path.starts_with("/dev/tty") ? path : "";
}

}  // namespace

// Output bypasses `mpirun` where possible, because it buffers the prompt and would reorder it with the results.
InputMode connect_input(bool is_launched) {
  if (::isatty(STDIN_FILENO) != 0) return InputMode::terminal;
  if (!is_launched || !std::filesystem::is_fifo("/proc/self/fd/0")) return InputMode::script;
  if (const char* tty_path = std::getenv("REKINDLE_TTY")) {
    if (!is_this_host(std::getenv("REKINDLE_TTY_HOST"))) {
      ::dup2(STDOUT_FILENO, STDERR_FILENO);  // a single stream preserves the order
      return InputMode::relayed;
    }
    redirect_stream(STDIN_FILENO, tty_path);
    redirect_stream(STDERR_FILENO, tty_path);
    if (std::getenv("REKINDLE_OUTPUT_REDIRECTED") == nullptr) redirect_stream(STDOUT_FILENO, tty_path);
    return InputMode::terminal;
  }
  const std::string terminal = find_launcher_terminal(STDIN_FILENO);
  if (terminal.empty()) return InputMode::script;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (find_launcher_terminal(stream) == terminal) redirect_stream(stream, terminal);
  }
  return InputMode::relayed;
}

std::string escape_control_characters(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80) {  // U+0080 to U+009F
      escaped += fmt::format("\\xc2\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if ((byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7f) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

}  // namespace apps::shell
