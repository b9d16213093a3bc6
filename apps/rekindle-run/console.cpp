#include "console.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/signalfd.h>

#include <array>
#include <climits>
#include <csignal>

#include "processes.hpp"

namespace rekindle::launcher {
namespace {

constexpr int poll_interval_ms = 50;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    check_result(::pipe2(ends.data(), O_CLOEXEC), "create a pipe");
    read_end = FileDescriptor(ends[0]);
    write_end = FileDescriptor(ends[1]);
  }
  FileDescriptor read_end;
  FileDescriptor write_end;
};

std::string get_terminal_path() {
  const char* path = ::ttyname(STDIN_FILENO);
  return path != nullptr ? path : "";
}

bool is_signal_ignored(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Console::Console(const Options& options)
    : terminal_path_(get_terminal_path()),
      is_interactive_shell_(options.is_shell_program() && !terminal_path_.empty()),
      is_streaming_(options.stream || options.is_shell_program() || options.max_restarts == 0) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t handled_signals;
  ::sigemptyset(&handled_signals);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD}) ::sigaddset(&handled_signals, signal);
  if (!is_signal_ignored(SIGHUP)) ::sigaddset(&handled_signals, SIGHUP);  // as under nohup
  // Ctrl-Z would return the terminal to the parent shell while rank 0 still reads it.
  if (is_interactive_shell_) ::sigaddset(&handled_signals, SIGTSTP);
  check_result(::sigprocmask(SIG_BLOCK, &handled_signals, nullptr), "block signals");
  signal_descriptor_ = FileDescriptor(check_result(::signalfd(-1, &handled_signals, SFD_CLOEXEC), "receive signals"));

  if (!is_interactive_shell_) input_.set_source(STDIN_FILENO);
  is_input_deferred_ = is_interactive_shell_;
  if (is_streaming_) output_.set_sink(STDOUT_FILENO);
  if (termios modes{}; is_interactive_shell_ && ::tcgetattr(STDIN_FILENO, &modes) == 0) terminal_modes_ = modes;
}

/// A shell that is killed at its prompt leaves the terminal in raw mode.
Console::~Console() {
  if (terminal_modes_ && ::tcgetpgrp(STDIN_FILENO) == ::getpgrp())
    ::tcsetattr(STDIN_FILENO, TCSANOW, &*terminal_modes_);
}

void Console::add_terminal_variables(Variables& variables) const {
  if (!is_interactive_shell_) return;
  std::array<char, HOST_NAME_MAX + 1> host{};
  check_result(::gethostname(host.data(), host.size()), "read the host name");
  variables["REKINDLE_TTY"] = terminal_path_;
  variables["REKINDLE_TTY_HOST"] = host.data();  // on another host the path names a different terminal
  if (::isatty(STDOUT_FILENO) == 0) variables["REKINDLE_OUTPUT_REDIRECTED"] = "1";
}

void Console::select_shell_input(bool is_driver_local) {
  if (std::exchange(is_input_deferred_, false) && !is_driver_local) input_.set_source(STDIN_FILENO);
}

std::expected<pid_t, std::error_code> Console::start_command(const Command& command) {
  Pipe input;
  Pipe output;
  Pipe errors;
  const auto child = spawn_command(command, input.read_end.get(), output.write_end.get(), errors.write_end.get());
  error_filter_.set_source(std::move(errors.read_end));
  job_stdin_ = std::move(input.write_end);
  job_stdout_ = std::move(output.read_end);
  input_.rewind();
  input_.set_sink(job_stdin_.get());
  if (!is_streaming_) output_.clear();
  output_.set_source(job_stdout_.get());
  return child;
}

bool Console::can_read_input() const {
  if (job_stdin_.get() < 0 || input_.has_pending_bytes()) return false;
  // A background process that reads the terminal is stopped by SIGTTIN.
  return terminal_path_.empty() || ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

bool Console::poll_events() {
  std::array<pollfd, 6> events{pollfd{signal_descriptor_.get(), POLLIN, 0},
                               input_.get_source_event(),
                               input_.get_sink_event(),
                               output_.get_source_event(),
                               output_.get_sink_event(),
                               error_filter_.get_source_event()};
  auto& [signal_event, input_source, input_sink, output_source, output_sink, error_source] = events;
  if (!can_read_input()) input_source.fd = -1;
  if (::poll(events.data(), events.size(), poll_interval_ms) == 0) report_buffered_output();

  if (signal_event.revents != 0) receive_signal();
  if (input_source.revents != 0) input_.read_source();
  const bool is_job_reading = input_sink.revents == 0 || input_.write_sink();
  if (!is_job_reading || (!is_input_deferred_ && !input_.is_source_open() && !input_.has_pending_bytes())) {
    input_.set_sink(-1);
    job_stdin_ = FileDescriptor();
  }
  if (error_source.revents != 0) error_filter_.forward_text();
  if (output_source.revents != 0) output_.read_source();
  if (output_sink.revents != 0 && !output_.write_sink()) {
    stop_signal_ = SIGPIPE;
    output_.clear();
  }
  if (!output_.has_pending_bytes()) output_.clear();
  return output_source.revents != 0;
}

void Console::receive_signal() {
  signalfd_siginfo info{};
  check_result(::read(signal_descriptor_.get(), &info, sizeof info), "receive a signal");
  const auto signal = static_cast<int>(info.ssi_signo);
  if (signal == SIGUSR1) is_checkpoint_requested_ = true;
  if (signal == SIGUSR1 || signal == SIGUSR2 || (signal == SIGINT && is_interactive_shell_)) {
    driver_signals_.insert(signal);
  } else if (signal != SIGCHLD && signal != SIGTSTP) {
    stop_signal_ = signal;
  }
}

void Console::report_buffered_output() {
  constexpr int polls_before_report = 10'000 / poll_interval_ms;
  if (!is_streaming_ && output_.has_pending_bytes() && ++idle_poll_count_ == polls_before_report) {
    spdlog::info("standard output is buffered until the job ends, in case of a restart; --stream disables that");
  }
}

void Console::drain_output() {
  while (output_.is_source_open() && poll_events()) {
  }
  for (pollfd event = error_filter_.get_source_event(); error_filter_.is_source_open() && ::poll(&event, 1, 0) > 0;)
    error_filter_.forward_text();
}

bool Console::flush_output() {
  if (stop_signal_ == SIGPIPE) return false;
  stop_signal_ = 0;
  is_streaming_ = true;
  output_.set_sink(STDOUT_FILENO);
  while (output_.has_pending_bytes() && stop_signal_ == 0) poll_events();
  return stop_signal_ == 0;
}

}  // namespace rekindle::launcher
