#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

// The watchdog includes this too, so it depends on the standard library alone.
namespace rekindle::launcher {

/// Returns a system call's `result`. If that is negative, throws "cannot `action`" with `errno`.
template <class Result>
Result check_result(Result result, const std::string& action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot " + action);
  return result;
}

/// Owns a file descriptor; -1 is none.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) ::close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

/// An environment variable's value; empty if it is not set.
inline std::string get_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// A file's records; empty if it cannot be read.
inline std::vector<std::string> read_records(const std::string& path, char separator = '\n') {
  std::vector<std::string> records;
  std::ifstream file(path);
  for (std::string record; std::getline(file, record, separator);) records.push_back(record);
  return records;
}

}  // namespace rekindle::launcher
