#include "io/file_system/open_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <rekindle/error.hpp>

#include "common/posix.hpp"

namespace rekindle {
namespace {

[[noreturn]] void throw_file_changed(const InputFile& file) {
  throw InputError(file.path + " has changed since an RDD was defined on it; do not modify input files during a run");
}

bool matches_status(const InputFile& file, const struct stat& status) {
  return static_cast<std::uint64_t>(status.st_size) == file.size_bytes &&
         status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec == file.modified_ns;
}

}  // namespace

void InputFile::check_unchanged() const {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw InputError(detail::format_system_error("read", path));
  if (!matches_status(*this, status)) throw_file_changed(*this);
}

namespace detail {

OpenFile::OpenFile(InputFile file)
    : file_(std::move(file)), descriptor_(::open(file_.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw InputError(format_system_error("read", file_.path));
  try {
    check_unchanged();
  } catch (...) {
    ::close(descriptor_);
    throw;
  }
}

OpenFile::~OpenFile() { ::close(descriptor_); }

std::size_t OpenFile::read(std::uint64_t offset, char* destination, std::size_t size) const {
  size = std::min(size, file_.size_bytes - std::min(offset, file_.size_bytes));
  for (std::size_t total_bytes = 0; total_bytes < size;) {
    const auto byte_count = retry_on_eintr(
        [&] { return ::pread(descriptor_, destination + total_bytes, size - total_bytes, offset + total_bytes); });
    if (byte_count < 0) throw InputError(format_system_error("read", file_.path));
    if (byte_count == 0) throw_file_changed(file_);
    total_bytes += byte_count;
  }
  return size;
}

void OpenFile::check_unchanged() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) throw InputError(format_system_error("read", file_.path));
  if (!matches_status(file_, status)) throw_file_changed(file_);
}

}  // namespace detail
}  // namespace rekindle
