#pragma once

#include <sys/types.h>

#include <expected>
#include <optional>
#include <system_error>
#include <vector>

#include "mpirun.hpp"
#include "process_table.hpp"

namespace rekindle::launcher {

/// The supervisor's live descendants. These include orphans, because `spawn_command` makes it a subreaper.
std::vector<Process> list_descendants();

/// Starts `command` in a new session, so that it receives the terminal's signals only through the supervisor.
/// It receives SIGTERM if the supervisor is killed.
std::expected<pid_t, std::error_code> spawn_command(const Command& command, int stdin_descriptor, int stdout_descriptor,
                                                    int stderr_descriptor);

/// Reaps all terminated children, and returns the wait status of `child` if it is among them.
std::optional<int> reap_children(pid_t child);

/// Kills all descendants and waits until they are reaped.
void kill_descendants();

}  // namespace rekindle::launcher
