#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <span>

namespace bench::wide {

namespace fs = std::filesystem;

/// A temporary directory in RAM.
struct TemporaryDirectory {
  const fs::path path = "/dev/shm/rekindle-wide-" + std::to_string(getpid());

  TemporaryDirectory() { fs::create_directories(path); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { fs::remove_all(path); }
  /// Removes any existing entry of this name.
  fs::path get_unused_path(const char* name) const {
    fs::remove_all(path / name);
    return path / name;
  }

  void write_numbers(const char* name, std::span<const std::int64_t> numbers) const {
    std::ofstream(get_unused_path(name))
        .write(reinterpret_cast<const char*>(numbers.data()), static_cast<std::streamsize>(numbers.size_bytes()));
  }
};

}  // namespace bench::wide
