#include "relay.hpp"

#include <fcntl.h>

#include <array>
#include <climits>
#include <filesystem>

namespace rekindle::launcher {

Relay::Relay() {
  std::string path = std::filesystem::temp_directory_path() / "rekindle-run.XXXXXX";
  spool_ = FileDescriptor(check_result(::mkostemp(path.data(), O_CLOEXEC), "create " + path));
  ::unlink(path.c_str());
}

void Relay::read_source() {
  std::array<char, 65536> buffer;
  const auto read_bytes = ::read(source_, buffer.data(), buffer.size());
  if (read_bytes < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (read_bytes <= 0) source_ = -1;
  for (ssize_t offset = 0; offset < read_bytes;) {
    const auto written_bytes =
        check_result(::pwrite(spool_.get(), buffer.data() + offset, read_bytes - offset, size_bytes_),
                     "buffer the job's input or output in the temporary directory");
    offset += written_bytes;
    size_bytes_ += written_bytes;
  }
}

bool Relay::write_sink() {
  std::array<char, PIPE_BUF> buffer;  // a writable pipe accepts this much without blocking
  const auto read_bytes =
      check_result(::pread(spool_.get(), buffer.data(), buffer.size(), sent_bytes_), "read a temporary file");
  const auto written_bytes = ::write(sink_, buffer.data(), read_bytes);
  if (written_bytes < 0 && errno == EPIPE) return false;
  if (written_bytes < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  sent_bytes_ += check_result(written_bytes, "write the job's output");
  return true;
}

void Relay::clear() {
  if (size_bytes_ > 0) check_result(::ftruncate(spool_.get(), 0), "truncate a temporary file");
  size_bytes_ = sent_bytes_ = 0;
}

}  // namespace rekindle::launcher
