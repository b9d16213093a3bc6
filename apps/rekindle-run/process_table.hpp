#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Reads this host's processes from /proc.
namespace rekindle::launcher {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  std::uint64_t start_ticks = 0;  ///< since boot
  bool is_stopped = false;        ///< by a signal, not by a debugger
};

/// The process, unless it has terminated.
std::optional<Process> find_process(pid_t pid);

/// All processes that have not terminated.
std::vector<Process> list_processes();

/// The value of `name` in the process's initial environment; empty if it is not set.
std::string read_process_variable(pid_t pid, const std::string& name);

/// The backing files of Open MPI's shared memory that the process has mapped.
std::vector<std::string> list_shared_segments(pid_t pid);

/// The descriptors that are open in this process. The result includes one that is open only during the call.
std::vector<int> list_open_descriptors();

}  // namespace rekindle::launcher
