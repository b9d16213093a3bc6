#include "memory/spill_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <rekindle/error.hpp>
#include <system_error>
#include <utility>

namespace rekindle::detail {

void SpillFile::set_directory(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  directory_ = directory;
}

void SpillFile::throw_io_error(const char* action, int error) const {
  throw Error(
      fmt::format("cannot {} spilled data in {}: {}. Choose another directory with --scratch, or raise --memory",
                  action, directory_, std::generic_category().message(error)));
}

std::uint64_t SpillFile::reserve(std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (descriptor_ < 0) {
    std::string path = directory_ + "/rekindle-spill-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) throw_io_error("keep", errno);
    unlink(path.c_str());
  }
  const auto extent =
      std::ranges::find_if(free_extents_, [&](const auto& candidate) { return candidate.second >= size; });
  if (extent == free_extents_.end()) return std::exchange(end_, end_ + size);
  const auto [offset, extent_size] = *extent;
  free_extents_.erase(extent);
  if (extent_size > size) free_extents_.emplace(offset + size, extent_size - size);
  return offset;
}

std::uint64_t SpillFile::write(const char* data, std::uint64_t size) {
  const std::uint64_t offset = reserve(size);
  for (std::uint64_t transferred = 0; transferred < size;) {
    const ssize_t count =
        pwrite(descriptor_, data + transferred, size - transferred, static_cast<off_t>(offset + transferred));
    if (const int error = errno; count < 0 && error != EINTR) {
      release(offset, size);
      throw_io_error("write", error);
    }
    transferred += std::max<ssize_t>(count, 0);
  }
  return offset;
}

void SpillFile::read(std::uint64_t offset, char* data, std::uint64_t size) const {
  for (std::uint64_t transferred = 0; transferred < size;) {
    const ssize_t count =
        pread(descriptor_, data + transferred, size - transferred, static_cast<off_t>(offset + transferred));
    if (count == 0 || (count < 0 && errno != EINTR)) throw_io_error("read", count == 0 ? EIO : errno);
    transferred += std::max<ssize_t>(count, 0);
  }
}

void SpillFile::release(std::uint64_t offset, std::uint64_t size) {
  if (size == 0) return;
  const std::lock_guard lock(mutex_);
  if (auto after = free_extents_.extract(offset + size)) size += after.mapped();
  if (auto before = free_extents_.lower_bound(offset); before != free_extents_.begin()) {
    if (--before; before->first + before->second == offset) {
      offset = before->first;
      size += before->second;
      free_extents_.erase(before);
    }
  }
  if (offset + size != end_) {
    free_extents_.emplace(offset, size);
    return;
  }
  end_ = offset;
  std::ignore = ftruncate(descriptor_, static_cast<off_t>(end_));  // if this fails, the space is reused instead
}

}  // namespace rekindle::detail
