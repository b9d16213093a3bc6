#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace rekindle::detail {

/// A rank's scratch file. It is created on first use and unlinked at once, so that it is removed even after SIGKILL.
/// Thread-safe. Failures throw an `Error` that names the directory.
class SpillFile {
 public:
  void set_directory(const std::string& directory);
  /// Returns the offset.
  std::uint64_t write(const char* data, std::uint64_t size);
  void read(std::uint64_t offset, char* data, std::uint64_t size) const;
  void release(std::uint64_t offset, std::uint64_t size);

 private:
  std::uint64_t reserve(std::uint64_t size);
  [[noreturn]] void throw_io_error(const char* action, int error) const;

  std::mutex mutex_;
  std::string directory_;
  int descriptor_ = -1;
  std::uint64_t end_ = 0;
  std::map<std::uint64_t, std::uint64_t> free_extents_;  ///< size by offset
};

}  // namespace rekindle::detail
