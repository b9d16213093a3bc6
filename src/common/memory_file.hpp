#pragma once

#include <string>

namespace rekindle::detail {

/// A memfd that the other processes of its host can open. It has no name in any file system, so nothing remains of it
/// once they have ended, even by SIGKILL.
struct MemoryFile {
  int descriptor;
  /// Valid while `descriptor` is open.
  std::string address;

  /// Throws `std::system_error`.
  static MemoryFile create();
  /// Returns a new descriptor, or -1 if `address` is from another host or is not accessible.
  static int open(const std::string& address);
};

/// Throws `std::system_error` for `errno` unless the system call `name` has succeeded.
void check_shared_memory_call(const char* name, bool has_succeeded);

}  // namespace rekindle::detail
