#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include <rekindle/detail/io/pipe_process.hpp>
#include <rekindle/error.hpp>

#include "common/posix.hpp"
#include "common/spawn.hpp"
#include "common/watchdog.hpp"
#include "io/text/line_splitter.hpp"

namespace rekindle::detail {
namespace {

constexpr std::chrono::milliseconds cancellation_check_interval{100};

class PipeDescriptors {
 public:
  enum End { read_end, write_end };

  PipeDescriptors() {
    if (::pipe2(ends_, O_CLOEXEC) != 0) throw Error(format_system_error("create", "a pipe"));
  }
  PipeDescriptors(const PipeDescriptors&) = delete;
  PipeDescriptors& operator=(const PipeDescriptors&) = delete;
  ~PipeDescriptors() {
    close(read_end);
    close(write_end);
  }

  /// The descriptor, or -1 once it is closed.
  int operator[](End end) const { return ends_[end]; }

  void close(End end) {
    if (ends_[end] >= 0) ::close(std::exchange(ends_[end], -1));
  }

 private:
  int ends_[2] = {-1, -1};
};

/// Starts `command` in a new process group, with the default action for every signal.
pid_t spawn_shell(const std::string& command, const Environment& added_variables, int stdin_descriptor,
                  int stdout_descriptor) {
  SpawnOptions options{.arguments = {"/bin/sh", "-c", command},
                       .added_variables = added_variables,
                       .stdin_descriptor = stdin_descriptor,
                       .stdout_descriptor = stdout_descriptor,
                       .isolation = SpawnOptions::Isolation::new_process_group};
  // A child that inherited the MPI library's sockets would hide this rank's failure from its peers.
  if (const int marker = watchdog::get_marker_descriptor(); marker >= 0) options.inherited_descriptors = {marker};
  ::sigfillset(&options.default_signals);
  const auto child = spawn_process(options);
  if (!child) throw Error(format_system_error("run", command, child.error().value()));
  return *child;
}

}  // namespace

class PipeProcess::Stream : public InputStream {
 public:
  Stream(std::string command, const Environment& added_variables, InputSource append_input,
         std::function<void()> check_cancelled)
      : command_(std::move(command)),
        append_input_(std::move(append_input)),
        check_cancelled_(std::move(check_cancelled)) {
    child_ =
        spawn_shell(command_, added_variables, input_[PipeDescriptors::read_end], output_[PipeDescriptors::write_end]);
    output_.close(PipeDescriptors::write_end);
    // The input's read end stays open here, so a command that stops reading cannot cause SIGPIPE.
    ::fcntl(input_[PipeDescriptors::write_end], F_SETFL, O_NONBLOCK);
    splitter.start(*this);
  }

  ~Stream() override {
    if (child_ == 0) return;
    ::kill(-child_, SIGKILL);
    retry_on_eintr([&] { return ::waitpid(child_, nullptr, 0); });
  }

  std::size_t read(char* buffer, std::size_t size) override {
    for (std::chrono::microseconds backoff{20}; child_ != 0; check_cancelled_()) {
      const bool is_input_open = input_[PipeDescriptors::write_end] >= 0;
      const bool is_output_open = output_[PipeDescriptors::read_end] >= 0;
      pollfd events[] = {{output_[PipeDescriptors::read_end], POLLIN}, {input_[PipeDescriptors::write_end], POLLOUT}};
      // Once the output is closed, no event signals the command's exit, so the timeout is at most 1 ms.
      ::poll(events, 2, is_output_open ? cancellation_check_interval.count() : (is_input_open ? 1 : 0));
      if (events[1].revents != 0) write_input();
      if (events[0].revents != 0) {
        const auto byte_count =
            retry_on_eintr([&] { return ::read(output_[PipeDescriptors::read_end], buffer, size); });
        if (byte_count < 0) throw Error(format_system_error("read from", command_));
        if (byte_count > 0) return byte_count;
        output_.close(PipeDescriptors::read_end);
      }
      if (!is_output_open && !try_reap_child() && !is_input_open) {
        backoff = std::min<std::chrono::microseconds>(2 * backoff, cancellation_check_interval);
        std::this_thread::sleep_for(backoff);
      }
    }
    return 0;
  }

  LineSplitter splitter;

 private:
  void write_input() {
    if (input_offset_ == input_buffer_.size()) {
      input_buffer_.clear();
      input_offset_ = 0;
      if (!append_input_(input_buffer_)) {
        input_.close(PipeDescriptors::write_end);
        return;
      }
    }
    const auto byte_count = ::write(input_[PipeDescriptors::write_end], input_buffer_.data() + input_offset_,
                                    input_buffer_.size() - input_offset_);
    if (byte_count < 0 && errno != EAGAIN && errno != EINTR) throw Error(format_system_error("write to", command_));
    input_offset_ += std::max<ssize_t>(byte_count, 0);
  }

  /// Returns false if the command is still running. Throws `Error` if it failed.
  bool try_reap_child() {
    int status = 0;
    const pid_t reaped_pid = ::waitpid(child_, &status, WNOHANG);
    if (reaped_pid == 0) return false;
    child_ = 0;
    if (reaped_pid < 0) throw Error(format_system_error("wait for", command_));
    // A failed command's background processes must not run concurrently with the next attempt.
    if (status != 0) ::kill(-reaped_pid, SIGKILL);
    if (WIFSIGNALED(status))
      throw Error(fmt::format("command '{}' was killed by signal {}", command_, WTERMSIG(status)));
    if (status != 0) throw Error(fmt::format("command '{}' exited with status {}", command_, WEXITSTATUS(status)));
    return true;
  }

  std::string command_;
  InputSource append_input_;
  std::function<void()> check_cancelled_;
  PipeDescriptors input_;
  PipeDescriptors output_;
  pid_t child_ = 0;  ///< 0 once reaped
  std::string input_buffer_;
  std::size_t input_offset_ = 0;
};

PipeProcess::PipeProcess(std::string command, const Environment& added_variables, InputSource append_input,
                         std::function<void()> check_cancelled)
    : stream_(std::make_unique<Stream>(std::move(command), added_variables, std::move(append_input),
                                       std::move(check_cancelled))) {}

PipeProcess::~PipeProcess() = default;

std::span<const Text> PipeProcess::next() { return stream_->splitter.next(); }

}  // namespace rekindle::detail
