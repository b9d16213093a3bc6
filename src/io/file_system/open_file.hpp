#pragma once

#include <cstddef>
#include <cstdint>

#include <rekindle/input_file.hpp>

namespace rekindle::detail {

/// An input file open for reading. All failures are `InputError`s.
class OpenFile {
 public:
  /// Fails if the file has changed.
  explicit OpenFile(InputFile file);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  /// Reads `size` bytes, or those before the recorded end of the file, and returns the byte count.
  std::size_t read(std::uint64_t offset, char* destination, std::size_t size) const;

  /// Call after the last read, to detect a concurrent modification.
  void check_unchanged() const;

  const InputFile& get_file() const { return file_; }

 private:
  InputFile file_;
  int descriptor_;
};

}  // namespace rekindle::detail
