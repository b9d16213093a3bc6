#pragma once

#include <optional>

#include "protocol/protocol.hpp"

/// Turns every way in which a task can end its process into one that the driver detects. Open MPI does not report a
/// rank that calls `exit` or `_exit`, so a worker dies of SIGKILL instead, after reporting which task crashed.
namespace rekindle::detail::crash_guard {

/// With `is_replaceable` false, for a worker in the driver's process, it only turns a task's `exit(0)` into status 1.
void arm(bool is_replaceable);
void disarm();
/// Gives the calling thread an alternate signal stack, so that a stack overflow can be reported.
void install_signal_stack();

/// The report of a task that has crashed, if one has. Send it, then call `kill_process`.
std::optional<reply::CrashReport> get_crash_report();
[[noreturn]] void kill_process();

}  // namespace rekindle::detail::crash_guard
