// rekindle-watchdog JOURNAL_DESCRIPTOR MARKER PROCESS_GROUP: cleans up after the Rekindle process that started it.
// It starts with all signals blocked. See src/common/watchdog.hpp.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <rekindle/parse_number.hpp>
#include <set>

#include "../posix.hpp"
#include "../process_table.hpp"
#include "../staged_output.hpp"
#include "common/watchdog_protocol.hpp"

namespace rekindle::launcher {
namespace {

namespace fs = std::filesystem;
namespace protocol = detail::watchdog;

/// Bounded, because a process that is blocked on an unresponsive file system cannot be killed.
constexpr int max_kill_passes = 1000;
constexpr int kill_interval_us = 2000;

/// Finds the watched process's descendants, which were reparented when it terminated.
class DescendantFinder {
 public:
  DescendantFinder(int journal, std::string marker, pid_t group)
      : journal_name_("/fd/" + std::to_string(journal)),
        marker_(std::move(marker)),
        min_start_ticks_(find_process(::getpid()).value().start_ticks) {
    if (group != 0) groups_.insert(group);
  }

  /// A process is a descendant if it carries a marker, or if its parent or its group's leader is one.
  std::set<pid_t> find_descendants() {
    std::vector<Process> candidates = list_processes();
    std::erase_if(candidates, [&](const Process& process) {
      return process.pid == ::getpid() || process.start_ticks < min_start_ticks_;
    });
    std::set<pid_t> descendants;
    for (const Process& process : candidates) {
      if (has_marker(process.pid)) descendants.insert(process.pid);
    }
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (const Process& process : candidates) {
        if (!descendants.contains(process.pid) && !descendants.contains(process.parent) &&
            !groups_.contains(process.group)) {
          continue;
        }
        has_grown |= descendants.insert(process.pid).second;
        if (process.group == process.pid) has_grown |= groups_.insert(process.pid).second;
      }
    }
    return descendants;
  }

 private:
  bool has_marker(pid_t pid) const {
    const std::string descriptor = "/proc/" + std::to_string(pid) + journal_name_;
    std::error_code ignored;
    // The name is checked first, since following a link to another process's file could block on an unresponsive file
    // system.
    const bool has_journal = fs::read_symlink(descriptor, ignored).native().starts_with("/memfd:") &&
                             fs::equivalent(descriptor, "/proc/self" + journal_name_, ignored);
    return has_journal || read_process_variable(pid, protocol::marker_variable) == marker_;
  }

  std::string journal_name_;
  std::string marker_;
  std::uint64_t min_start_ticks_;
  std::set<pid_t> groups_;
};

void kill_descendants(DescendantFinder& finder) {
  for (int pass = 0; pass < max_kill_passes; ++pass) {
    const std::set<pid_t> descendants = finder.find_descendants();
    // All are stopped first, so that no script continues with its next command when the current one is killed.
    for (const pid_t pid : descendants) ::kill(pid, SIGSTOP);
    int killed_count = 0;
    for (const pid_t pid : descendants) killed_count += ::kill(pid, SIGKILL) == 0 ? 1 : 0;
    if (killed_count == 0) return;
    ::usleep(kill_interval_us);
  }
}

/// An inherited pipe or socket would hide the watched process's termination from its reader.
void close_descriptors_except(int journal) {
  for (const int descriptor : list_open_descriptors()) {
    if (descriptor != journal) ::close(descriptor);
  }
}

void append_record(int journal, std::string_view record) {
  const std::string bytes = std::string(record) + '\0';
  check_result(::write(journal, bytes.data(), bytes.size()), "write to the journal");
}

bool should_kill_children(const std::vector<std::string>& records) {
  bool should_kill = true;
  for (const std::string& record : records) {
    if (record == protocol::kill_children_record) should_kill = true;
    if (record == protocol::keep_children_record) should_kill = false;
  }
  return should_kill;
}

void wait_for_lock(int journal, protocol::LockOffset offset) {
  check_result(protocol::set_lock(journal, F_SETLKW, F_WRLCK, offset) ? 0 : -1, "lock the journal");
}

void watch_process(int journal, DescendantFinder& finder) {
  const std::string journal_path = "/proc/self/fd/" + std::to_string(journal);
  wait_for_lock(journal, protocol::running_lock);
  if (!protocol::set_lock(journal, F_SETLK, F_WRLCK, protocol::alive_lock)) {
    remove_staged_output(journal_path);
    append_record(journal, protocol::removed_record);
    wait_for_lock(journal, protocol::alive_lock);
  }
  if (should_kill_children(read_records(journal_path, '\0'))) kill_descendants(finder);
  remove_staged_output(journal_path);
}

void run_watchdog(int journal, const char* marker, pid_t group) {
  close_descriptors_except(journal);
  fs::current_path("/");
  // In its own session it survives a signal to the watched process's group.
  check_result(::setsid(), "create a session");
  DescendantFinder finder(journal, marker, group);
  const pid_t child = check_result(::fork(), "start a process");
  if (child > 0) {
    append_record(journal, std::to_string(child));
  } else {
    watch_process(journal, finder);
  }
}

}  // namespace
}  // namespace rekindle::launcher

int main(int argc, char** argv) try {
  const auto journal = rekindle::parse_number<int>(argc == 4 ? argv[1] : "");
  const auto group = rekindle::parse_number<pid_t>(argc == 4 ? argv[3] : "");
  if (!journal || !group) {
    throw std::invalid_argument(
        "expected JOURNAL_DESCRIPTOR MARKER PROCESS_GROUP; the Rekindle library starts this program");
  }
  rekindle::launcher::run_watchdog(*journal, argv[2], *group);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "rekindle-watchdog: %s\n", error.what());
  return 1;
}
