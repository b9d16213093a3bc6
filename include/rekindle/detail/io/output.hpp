#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <rekindle/output_directory.hpp>

namespace rekindle::detail {

/// When the content of a finished file reaches the disk. On a network file system it always does so in `finish`,
/// because only the host that wrote a file can flush it.
enum class SyncMode {
  immediate,
  deferred,  ///< in a later call of `sync_deferred_files`
  none,      ///< for a temporary file
};

/// Makes files durable that were finished with `SyncMode::deferred`. `paths` must be on one file system.
void sync_deferred_files(const std::vector<std::string>& paths);

/// A new file written through a buffer. Every failure, a full disk included, throws an `Error` with the path.
/// The file is removed unless `finish` succeeds.
class FileWriter {
 public:
  struct PathPrefix {
    std::string text;
  };

  /// Fails if `path` exists.
  explicit FileWriter(std::string path);
  /// Creates the file, with a unique name that starts with `prefix`, only when the buffer is first flushed.
  explicit FileWriter(PathPrefix prefix);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter();

  void write(std::string_view bytes) {
    if (bytes.size() > buffer_bytes - buffered_bytes_) {
      write_through(bytes);
      return;
    }
    if (!bytes.empty()) std::memcpy(buffer_.get() + buffered_bytes_, bytes.data(), bytes.size());
    buffered_bytes_ += bytes.size();
  }

  void write(char byte) {
    if (buffered_bytes_ == buffer_bytes) flush();
    buffer_[buffered_bytes_++] = byte;
  }

  void write_line(std::string_view line) {
    write(line);
    write('\n');
  }

  /// Flushes and closes the file.
  void finish(SyncMode sync_mode = SyncMode::immediate);

  /// All that was written, if that is less than `limit_bytes` and the file has not been created.
  std::optional<std::string_view> get_content_below(std::size_t limit_bytes) const;

  /// Only the prefix until the file is created.
  const std::string& get_path() const { return path_; }

 private:
  static constexpr std::size_t buffer_bytes = 256 << 10;

  void create();
  void flush();
  void write_through(std::string_view bytes);

  std::string path_;
  std::unique_ptr<char[]> buffer_;
  std::size_t buffered_bytes_ = 0;
  int descriptor_ = -1;
  bool is_created_ = false;
  bool is_finished_ = false;
};

/// One attempt of a task to write its part of an `OutputDirectory`. Attempts may be repeated, fail or run concurrently.
class PartWriter : public FileWriter {
 public:
  PartWriter(const std::string& staging_path, std::size_t partition);

  /// Finishes the file, and renames it to the name that `OutputDirectory::commit` looks for.
  void finish();

 private:
  std::string finished_path_;
};

/// The driver's side of a directory of part files that is published atomically. Until `commit`, all files are in a
/// hidden staging directory beside the target, which the destructor removes.
class OutputDirectory {
 public:
  /// Throws `InputError` if `target` exists or cannot be created. Creates missing parents.
  explicit OutputDirectory(const std::string& target);
  OutputDirectory(const OutputDirectory&) = delete;
  OutputDirectory& operator=(const OutputDirectory&) = delete;
  ~OutputDirectory();

  /// The absolute path to pass to each `PartWriter`.
  const std::string& get_staging_path() const { return staging_path_; }

  /// Publishes parts 0 to `partition_count` - 1, each of which must have a finished attempt or be in the sorted list
  /// `omitted_partitions`. The files are numbered consecutively. Never replaces an existing target.
  void commit(std::size_t partition_count, const std::vector<std::size_t>& omitted_partitions = {});

 private:
  std::string target_;
  std::string staging_path_;
};

}  // namespace rekindle::detail
