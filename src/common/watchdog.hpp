#pragma once

#include <string>

#include "common/process.hpp"

/// The watchdog is a small process (apps/rekindle-run/watchdog) that waits for this process to terminate for any
/// reason. It then kills this process's descendants and removes its staged output.
namespace rekindle::detail::watchdog {

/// Starts the watchdog unless it is running, and returns its id. It kills only processes started after it.
ProcessId start();

/// Lets the descendants outlive this process, until the next `start`.
void keep_children();

/// The descriptor that marks this process's descendants, which must stay open in them; -1 before `start`.
int get_marker_descriptor();

/// Registers the absolute `path` for removal when this process terminates. If SIGTERM, SIGINT or SIGHUP has its default
/// action, it terminates the process only after the removal. Does nothing before `start`.
void remove_at_exit(const std::string& path);

/// Never returns if such a signal is being handled, so that a failure caused by the removal does not end the process
/// with another status.
void block_if_terminating();

}  // namespace rekindle::detail::watchdog
