#pragma once

#include <poll.h>
#include <regex.h>

#include <string>

#include "posix.hpp"

namespace rekindle::launcher {

/// Forwards a job's standard error immediately, without the lines that Open MPI prints on each rank that communicates
/// with a failed peer. No setting disables those, and the driver logs each lost rank itself.
class ErrorFilter {
 public:
  ErrorFilter();
  ErrorFilter(const ErrorFilter&) = delete;
  ErrorFilter& operator=(const ErrorFilter&) = delete;
  ~ErrorFilter();

  void set_source(FileDescriptor source) { source_ = std::move(source); }
  pollfd get_source_event() const { return {source_.get(), POLLIN, 0}; }
  bool is_source_open() const { return source_.get() >= 0; }
  /// Reads the source once, and closes it at the end of the stream.
  void forward_text();

 private:
  std::string filter_text(const std::string& text);

  regex_t suppressed_regex_{};
  FileDescriptor source_;
  int expected_empty_line_count_ = 0;
};

}  // namespace rekindle::launcher
