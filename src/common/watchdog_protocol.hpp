#pragma once

#include <fcntl.h>

#include <string_view>

/// How a process and its watchdog communicate. They share one anonymous file, the journal, which holds records that
/// each end in a zero byte. The process holds record locks on it, which its children do not inherit and which the
/// kernel releases however the process ends.
namespace rekindle::detail::watchdog {

enum LockOffset {
  running_lock,  ///< released by a termination signal's handler, which then waits for the journal to grow
  alive_lock,
};

/// Sets a lock of `type` with the `fcntl` `command`. Async-signal-safe.
inline bool set_lock(int journal, int command, int type, LockOffset offset) {
  flock range{};
  range.l_type = static_cast<short>(type);
  range.l_whence = SEEK_SET;
  range.l_start = offset;
  range.l_len = 1;
  return ::fcntl(journal, command, &range) == 0;
}

// The first record is the watchdog's pid. The output journal of `rekindle-run` has the same `staged` records.
inline constexpr std::string_view staged_record_prefix = "staged ";
inline constexpr std::string_view removed_record = "removed";
/// The last of these two applies.
inline constexpr std::string_view kill_children_record = "kill-children";
inline constexpr std::string_view keep_children_record = "keep-children";

/// Children inherit this variable and the journal's descriptor. Either identifies them once their parent is dead.
inline constexpr const char* marker_variable = "REKINDLE_PARENT";

}  // namespace rekindle::detail::watchdog
