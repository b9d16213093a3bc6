#include <fcntl.h>
#include <sys/prctl.h>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/environment.hpp>
#include <boost/process/v2/posix/vfork_launcher.hpp>
#include <boost/process/v2/stdio.hpp>
#include <cassert>

#include "common/spawn.hpp"

namespace bp = boost::process::v2;

namespace rekindle::detail {
/// Selects the specialization of `basic_process` below.
struct UnmanagedExecutor : boost::asio::io_context::executor_type {};
}  // namespace rekindle::detail

/// The launcher's result, reduced to a pid, because callers reap their children. The primary template needs either
/// `pidfd_open`, which Linux lacks before 5.3, or a SIGCHLD handler, which would replace that of the user's program.
template <>
struct bp::basic_process<rekindle::detail::UnmanagedExecutor> {
  explicit basic_process(const rekindle::detail::UnmanagedExecutor&, pid_t child_pid = -1) : pid(child_pid) {}
  pid_t pid;
};

namespace rekindle::detail {
namespace {

/// Blocks all signals on this thread, because a handler that ran in a `vfork` child would modify the parent's memory.
class SignalBlocker {
 public:
  SignalBlocker() {
    sigset_t all_signals;
    ::sigfillset(&all_signals);
    ::pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask_);
  }
  SignalBlocker(const SignalBlocker&) = delete;
  SignalBlocker& operator=(const SignalBlocker&) = delete;
  ~SignalBlocker() { ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

 private:
  sigset_t previous_mask_{};
};

/// A Boost.Process initializer for the attributes that it has none for. It runs in the child, before `execve`.
struct ProcessAttributes {
  const SpawnOptions& options;

  bp::error_code on_exec_setup(bp::posix::default_launcher&, const bp::filesystem::path&, const char* const*) const {
    const bool is_new_session = options.isolation == SpawnOptions::Isolation::new_session;
    if ((is_new_session ? ::setsid() : ::setpgid(0, 0)) < 0) return {errno, bp::system_category()};
    if (options.parent_death_signal != 0) ::prctl(PR_SET_PDEATHSIG, options.parent_death_signal);
    // A pipe has descriptor 0 if the parent's standard input is closed, and `dup2(0, 0)` keeps FD_CLOEXEC.
    if (options.stdin_descriptor == STDIN_FILENO) ::fcntl(STDIN_FILENO, F_SETFD, 0);
    reset_signals();
    return {};
  }

  void reset_signals() const {
    for (int signal = 1; signal < NSIG; ++signal) {
      struct sigaction action{};
      const bool is_ignored = ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
      if (!is_ignored || ::sigismember(&options.default_signals, signal) == 1) std::signal(signal, SIG_DFL);
    }
    sigset_t no_signals;
    ::sigemptyset(&no_signals);
    ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  }
};

std::vector<std::string> merge_environment(const Environment& added_variables) {
  std::vector<std::string> assignments;
  for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
  for (const auto& [name, value] : added_variables) {
    const std::string prefix = name + "=";
    std::erase_if(assignments, [&](const std::string& assignment) { return assignment.starts_with(prefix); });
    assignments.push_back(prefix + value);
  }
  return assignments;
}

pid_t launch_process(const bp::filesystem::path& executable, const std::vector<std::string>& arguments,
                     const SpawnOptions& options, bp::error_code& error) {
  const std::vector<std::string> assignments = merge_environment(options.added_variables);
  bp::posix::vfork_launcher launcher;
  launcher.fd_whitelist.append_range(options.inherited_descriptors);
  boost::asio::io_context context;
  const SignalBlocker blocker;
  const auto child =
      launcher(UnmanagedExecutor{context.get_executor()}, error, executable, arguments,
               bp::process_stdio{options.stdin_descriptor, options.stdout_descriptor, options.stderr_descriptor},
               bp::process_environment(assignments), ProcessAttributes{options});
  // Where `vfork` is an alias of `fork`, as under the thread sanitizer, the child may not have created its group yet.
  if (!error && options.isolation == SpawnOptions::Isolation::new_process_group) ::setpgid(child.pid, child.pid);
  return child.pid;
}

}  // namespace

extern "C" pid_t rekindle_spawn_process(const SpawnOptions& options, std::error_code& error) {
  assert(!options.arguments.empty());
  const std::string& program = options.arguments.front();
  const bp::filesystem::path executable = program.contains('/') ? program : bp::environment::find_executable(program);
  std::vector<std::string> arguments(options.arguments.begin() + 1, options.arguments.end());
  bp::error_code launch_error;
  pid_t pid = launch_process(executable, arguments, options, launch_error);
  if (launch_error.value() == ENOEXEC) {  // a script without an interpreter line
    arguments.insert(arguments.begin(), executable.native());
    pid = launch_process("/bin/sh", arguments, options, launch_error);
  }
  error.assign(launch_error.value(), std::generic_category());
  return pid;
}

}  // namespace rekindle::detail
