#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <rekindle/error.hpp>

#include "io/file_system/frames.hpp"

namespace rekindle::checkpoint {

/// The version that is written. All earlier versions are read.
inline constexpr std::uint64_t format_version = 3;

/// A checkpoint file is missing, truncated or modified.
class CorruptCheckpoint : public Error {
 public:
  CorruptCheckpoint(const std::filesystem::path& path, const std::string& cause)
      : Error("checkpoint file " + path.string() + ": " + cause) {}
};

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// Writes a manifest or a part under a temporary name. The file is removed unless it is published.
class CheckpointFileWriter {
 public:
  explicit CheckpointFileWriter(const std::filesystem::path& directory);

  detail::FrameWriter& get_frames() { return frames_; }
  /// Ends the file and renames it to `file_name`, replacing any such file. Both are durable when this returns.
  void publish(const std::string& file_name);
  /// Ends the file, and returns its content if that is below `inline_limit_bytes`. Otherwise renames it as `publish`
  /// does, but leaves `sync_deferred_files` and `sync_directory` to the driver.
  std::optional<std::string_view> finish_part(const std::string& file_name, std::size_t inline_limit_bytes);

 private:
  void finish_and_rename(const std::string& file_name, detail::SyncMode sync_mode);

  std::filesystem::path directory_;
  detail::FileWriter file_;
  detail::FrameWriter frames_;
};

/// Reads a manifest or a part. Throws `CorruptCheckpoint`, or `InputError` for an I/O error or a later format version.
class CheckpointFileReader final : detail::FrameSource {
 public:
  /// Reads the whole file, or the part of a bundle that has `size_bytes` at `offset`.
  explicit CheckpointFileReader(const std::filesystem::path& path, std::uint64_t offset = 0,
                                std::optional<std::uint64_t> size_bytes = {});
  CheckpointFileReader(const CheckpointFileReader&) = delete;

  detail::FrameReader& get_frames() { return frames_; }

 private:
  const std::string& get_path() const override { return path_; }
  std::uint64_t get_size_bytes() const override { return size_bytes_; }
  std::size_t read(char* destination, std::size_t size_bytes) override;
  [[noreturn]] void throw_corrupt(const std::string& cause) const override { throw CorruptCheckpoint(path_, cause); }

  std::string path_;
  std::unique_ptr<std::FILE, FileCloser> file_;
  std::uint64_t size_bytes_;
  detail::FrameReader frames_;  ///< declared last, because its constructor calls `read`
};

/// Makes the entries of `directory` durable.
void sync_directory(const std::filesystem::path& directory);

}  // namespace rekindle::checkpoint
