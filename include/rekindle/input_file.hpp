#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rekindle {

/// The metadata of a file at the time when an RDD was defined on it. Reading fails if the file no longer matches it.
struct InputFile {
  std::string path;              ///< the absolute path
  std::uint64_t size_bytes = 0;  ///< the size on disk
  std::int64_t modified_ns = 0;  ///< the modification time, in nanoseconds since the Unix epoch

  /// Throws `InputError` if the file no longer exists, or its size or modification time has changed.
  void check_unchanged() const;
};

/// The files named by a path, a directory, a glob or a comma-separated list of those, each group sorted by name.
/// Throws `InputError` if a path does not exist or a glob matches no file.
std::vector<InputFile> list_files(const std::string& pattern);

}  // namespace rekindle
