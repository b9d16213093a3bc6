#include "processes.hpp"

#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <map>

#include "common/spawn.hpp"
#include "posix.hpp"

namespace rekindle::launcher {

std::vector<Process> list_descendants() {
  std::multimap<pid_t, Process> processes_by_parent;
  for (const Process& process : list_processes()) processes_by_parent.emplace(process.parent, process);
  std::vector<Process> descendants;
  const auto add_children = [&](pid_t parent) {
    while (auto child = processes_by_parent.extract(parent)) descendants.push_back(child.mapped());
  };
  add_children(::getpid());
  for (std::size_t index = 0; index < descendants.size(); ++index) add_children(descendants[index].pid);
  return descendants;
}

std::expected<pid_t, std::error_code> spawn_command(const Command& command, int stdin_descriptor, int stdout_descriptor,
                                                    int stderr_descriptor) {
  check_result(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  detail::SpawnOptions options{
      .arguments = command.arguments,
      .added_variables = {command.variables.begin(), command.variables.end()},
      .stdin_descriptor = stdin_descriptor,
      .stdout_descriptor = stdout_descriptor,
      .stderr_descriptor = stderr_descriptor,
      // An argument may name one of the caller's descriptors, as `--hostfile <(...)` does.
      .inherited_descriptors = list_open_descriptors(),
      .isolation = detail::SpawnOptions::Isolation::new_session,
      .parent_death_signal = SIGTERM,
  };
  ::sigaddset(&options.default_signals, SIGPIPE);
  return detail::spawn_process(options);
}

std::optional<int> reap_children(pid_t child) {
  std::optional<int> child_status;
  int status = 0;
  while (true) {
    const pid_t reaped_pid = ::waitpid(-1, &status, WNOHANG);
    if (reaped_pid <= 0) return child_status;
    if (reaped_pid == child) child_status = status;
  }
}

void kill_descendants() {
  // Bounded, because a process that is blocked on an unresponsive file system cannot be killed.
  constexpr int max_pass_count = 500;
  constexpr int pass_interval_us = 20'000;
  for (int pass = 0; pass < max_pass_count; ++pass) {
    reap_children(0);
    if (::waitpid(-1, nullptr, WNOHANG) < 0) return;
    for (const Process& process : list_descendants()) ::kill(process.pid, SIGKILL);
    ::usleep(pass_interval_us);
  }
  spdlog::warn("{} of the job's processes did not terminate after SIGKILL", list_descendants().size());
}

}  // namespace rekindle::launcher
