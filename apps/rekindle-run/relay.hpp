#pragma once

#include <poll.h>

#include <cstdint>

#include "posix.hpp"

namespace rekindle::launcher {

/// Copies one stream to another through an unlinked file, so that bytes can be buffered, discarded or replayed.
/// Never blocks: poll for `get_source_event` and `get_sink_event`, then call `read_source` and `write_sink`.
class Relay {
 public:
  Relay();

  /// Neither descriptor is owned; -1 is none.
  void set_source(int source) { source_ = source; }
  void set_sink(int sink) { sink_ = sink; }

  pollfd get_source_event() const { return {source_, POLLIN, 0}; }
  pollfd get_sink_event() const { return {has_pending_bytes() ? sink_ : -1, POLLOUT, 0}; }

  void read_source();
  /// Returns false if the sink is a pipe without a reader.
  bool write_sink();

  bool is_source_open() const { return source_ >= 0; }
  bool has_pending_bytes() const { return sent_bytes_ < size_bytes_; }
  /// Replays all bytes to the next sink.
  void rewind() { sent_bytes_ = 0; }
  void clear();

 private:
  FileDescriptor spool_;
  int source_ = -1;
  int sink_ = -1;
  std::int64_t size_bytes_ = 0;
  std::int64_t sent_bytes_ = 0;
};

}  // namespace rekindle::launcher
