#include "checkpoint/checkpoint_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "common/atomic_file.hpp"

namespace rekindle::checkpoint {
namespace {

namespace fs = std::filesystem;

constexpr detail::FrameFormat checkpoint_file_format{.signature = "RKCKPT\r\n",
                                                     .version = format_version,
                                                     .layout = detail::FrameLayout::chained,
                                                     .description = "a checkpoint"};

[[noreturn]] void throw_write_failed(const fs::path& path, int error_number) {
  throw Error(fmt::format("cannot write the checkpoint {}: {}", path.string(), std::strerror(error_number)));
}

/// An I/O error does not imply corruption, so it must not cause a fallback to an earlier checkpoint.
[[noreturn]] void throw_read_failed(const std::string& path) {
  throw InputError(fmt::format("cannot read the checkpoint {}: {}", path, std::strerror(errno)));
}

std::unique_ptr<std::FILE, FileCloser> open_for_reading(const std::string& path, std::uint64_t offset) {
  std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "re"));
  if (file == nullptr && errno == ENOENT) throw CorruptCheckpoint(path, "the file is missing");
  if (file == nullptr || ::fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) != 0) throw_read_failed(path);
  return file;
}

std::uint64_t get_file_size(std::FILE* file, const std::string& path) {
  struct stat status{};
  if (::fstat(::fileno(file), &status) != 0) throw_read_failed(path);
  return status.st_size;
}

}  // namespace

CheckpointFileWriter::CheckpointFileWriter(const fs::path& directory)
    : directory_(directory),
      file_(detail::FileWriter::PathPrefix{directory / "partial-"}),
      frames_(file_, checkpoint_file_format) {}

void CheckpointFileWriter::publish(const std::string& file_name) {
  frames_.write_end_marker();
  finish_and_rename(file_name, detail::SyncMode::immediate);
  sync_directory(directory_);
}

std::optional<std::string_view> CheckpointFileWriter::finish_part(const std::string& file_name,
                                                                  std::size_t inline_limit_bytes) {
  frames_.write_end_marker();
  const auto content = file_.get_content_below(inline_limit_bytes);
  if (!content) finish_and_rename(file_name, detail::SyncMode::deferred);
  return content;
}

void CheckpointFileWriter::finish_and_rename(const std::string& file_name, detail::SyncMode sync_mode) {
  file_.finish(sync_mode);
  // A resumed run may write the manifest of an iteration again, so the rename must replace its target.
  std::error_code error;
  fs::rename(file_.get_path(), directory_ / file_name, error);
  if (!error) return;
  detail::remove_staging_path(file_.get_path());
  throw_write_failed(directory_ / file_name, error.value());
}

CheckpointFileReader::CheckpointFileReader(const fs::path& path, std::uint64_t offset,
                                           std::optional<std::uint64_t> size_bytes)
    : path_(path),
      file_(open_for_reading(path_, offset)),
      size_bytes_(size_bytes ? *size_bytes : get_file_size(file_.get(), path_)),
      frames_(*this, checkpoint_file_format) {}

std::size_t CheckpointFileReader::read(char* destination, std::size_t size_bytes) {
  const std::size_t byte_count = std::fread(destination, 1, size_bytes, file_.get());
  if (std::ferror(file_.get()) != 0) throw_read_failed(path_);
  return byte_count;
}

void sync_directory(const fs::path& directory) {
  const int descriptor = ::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) throw_write_failed(directory, errno);
  const int error_number = ::fsync(descriptor) == 0 ? 0 : errno;
  ::close(descriptor);
  // Some network file systems do not support `fsync` on a directory, and return EINVAL.
  if (error_number != 0 && error_number != EINVAL) throw_write_failed(directory, error_number);
}

}  // namespace rekindle::checkpoint
