#pragma once

#include <cstdint>
#include <string>

namespace rekindle::detail {

/// Identifies a process uniquely: `start_time` distinguishes it from a later process with the same `pid`.
struct ProcessId {
  std::string host;
  std::int64_t pid = 0;
  std::string start_time;

  static ProcessId get_current();
  /// `pid` is a process of this host.
  static ProcessId from_pid(std::int64_t pid);

  bool is_on_this_host() const;
  /// False on another host, and for a zombie.
  bool is_running() const;
  /// Sends SIGKILL if the process is on this host and still exists.
  void kill() const;
};

/// Flushes the standard streams and terminates the process without running exit handlers or destructors.
[[noreturn]] void exit_now(int status);

}  // namespace rekindle::detail
