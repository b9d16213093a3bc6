#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <thread>
#include <utility>

#include <rekindle/detail/io/output.hpp>
#include <rekindle/error.hpp>

#include "common/atomic_file.hpp"
#include "common/posix.hpp"
#include "io/file_system/write_error.hpp"

namespace rekindle::detail {
namespace {

void write_all(int descriptor, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const auto byte_count = retry_on_eintr([&] { return ::write(descriptor, bytes.data(), bytes.size()); });
    if (byte_count < 0) throw_write_failed(path);
    bytes.remove_prefix(byte_count);
  }
}

/// False if the file system's type is unknown.
bool is_on_local_file_system(const std::string& path) {
  constexpr std::uint32_t zfs_magic = 0x2fc12fc1;
  constexpr std::array<std::uint32_t, 7> local_types{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
                                                     TMPFS_MAGIC,      F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC,
                                                     zfs_magic};
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 &&
         std::ranges::contains(local_types, static_cast<std::uint32_t>(status.f_type));
}

/// Returns an error number, or 0. A file system that does not support syncing is not an error.
int sync_descriptor(int descriptor) { return ::fdatasync(descriptor) == 0 || errno == EINVAL ? 0 : errno; }

int sync_file(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno;
  const int error_number = sync_descriptor(descriptor);
  ::close(descriptor);
  return error_number;
}

}  // namespace

void sync_deferred_files(const std::vector<std::string>& paths) {
  // Each sync waits milliseconds for a journal commit or a flush of the disk's cache, which concurrent syncs share.
  constexpr std::size_t max_thread_count = 32;
  if (paths.empty() || !is_on_local_file_system(paths.front())) return;
  std::vector<int> error_numbers(paths.size());
  std::atomic<std::size_t> next_index = 0;
  const auto sync_remaining_files = [&] {
    for (std::size_t index = next_index++; index < paths.size(); index = next_index++)
      error_numbers[index] = sync_file(paths[index]);
  };
  std::vector<std::jthread> threads;
  try {
    while (threads.size() + 1 < std::min(paths.size(), max_thread_count)) threads.emplace_back(sync_remaining_files);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads only take longer
  }
  sync_remaining_files();
  threads.clear();
  for (std::size_t index = 0; index < paths.size(); ++index) {
    if (error_numbers[index] != 0) throw_write_failed(paths[index], error_numbers[index]);
  }
}

FileWriter::FileWriter(PathPrefix prefix)
    : path_(std::move(prefix.text)), buffer_(std::make_unique_for_overwrite<char[]>(buffer_bytes)) {}

FileWriter::FileWriter(std::string path) : FileWriter(PathPrefix{std::move(path)}) { create(); }

FileWriter::~FileWriter() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (is_created_ && !is_finished_) ::unlink(path_.c_str());
}

void FileWriter::create() {
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw_write_failed(path_);
  is_created_ = true;
}

void FileWriter::flush() {
  if (!is_created_) {
    path_ = make_unique_name(path_);
    create();
  }
  write_all(descriptor_, {buffer_.get(), std::exchange(buffered_bytes_, 0)}, path_);
}

void FileWriter::write_through(std::string_view bytes) {
  const auto head = bytes.substr(0, buffer_bytes - buffered_bytes_);
  write(head);
  flush();
  bytes.remove_prefix(head.size());
  const auto unbuffered_bytes = bytes.size() - bytes.size() % buffer_bytes;
  write_all(descriptor_, bytes.substr(0, unbuffered_bytes), path_);
  write(bytes.substr(unbuffered_bytes));
}

std::optional<std::string_view> FileWriter::get_content_below(std::size_t limit_bytes) const {
  if (is_created_ || buffered_bytes_ >= limit_bytes) return std::nullopt;
  return std::string_view(buffer_.get(), buffered_bytes_);
}

void FileWriter::finish(SyncMode sync_mode) {
  assert(!is_finished_);
  flush();
  if (sync_mode == SyncMode::immediate || !is_on_local_file_system(path_)) {
    if (const int error_number = sync_descriptor(descriptor_)) throw_write_failed(path_, error_number);
  } else if (sync_mode == SyncMode::deferred) {
    // Starts the writeback, which then overlaps with the remaining tasks. The sync reports any error.
    ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_write_failed(path_);
  is_finished_ = true;
}

}  // namespace rekindle::detail
