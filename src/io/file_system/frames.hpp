#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <rekindle/detail/io/output.hpp>

/// The framing of checkpoint files and object files: a signature, a format version, checksummed frames and an end
/// marker. Numbers are unsigned, 64-bit and little-endian, and checksums are XXH3-64.
namespace rekindle::detail {

/// Both layouts are stored formats. Each detects a frame that is modified, missing or out of order.
enum class FrameLayout {
  /// A frame is its size, its checksum and its content. The checksum is seeded with the previous one, or 0. The version
  /// is the first frame. The end marker is 2^64 - 1 and the last checksum.
  chained,
  /// A frame is its size, its record count, its checksum and its content. The checksum is seeded with a hash of the
  /// record count and the frame's index. The version precedes the frames. The end marker is a frame of 0 records.
  indexed,
};

struct FrameFormat {
  std::string_view signature;
  /// The version that is written. Versions 1 to `version` are read.
  std::uint64_t version;
  FrameLayout layout;
  /// Completes the error message "invalid signature, expected ".
  std::string_view description;
};

class FrameWriter {
 public:
  /// Writes the signature and the version. `file` must outlive the writer.
  FrameWriter(FileWriter& file, const FrameFormat& format);

  /// `record_count` must be positive, and 1 in the chained layout, which does not store it.
  void write_frame(std::string_view content, std::uint64_t record_count = 1);
  /// Writes a frame that contains only `number`.
  void write_number(std::uint64_t number);
  /// The caller then finishes the file.
  void write_end_marker();

  /// The checksum of the last frame. In the chained layout it covers all frames and their order.
  std::uint64_t get_checksum() const { return checksum_; }

 private:
  void append_frame(std::string_view content, std::uint64_t record_count);

  FileWriter& file_;
  FrameLayout layout_;
  std::uint64_t frame_count_ = 0;
  std::uint64_t checksum_ = 0;
};

/// The file that a `FrameReader` reads sequentially.
class FrameSource {
 public:
  virtual ~FrameSource() = default;
  virtual const std::string& get_path() const = 0;
  virtual std::uint64_t get_size_bytes() const = 0;
  /// Returns the number of bytes read, which is less than `size_bytes` only at the end of the file.
  virtual std::size_t read(char* destination, std::size_t size_bytes) = 0;
  /// Throws the exception that reports a corrupt file of this kind.
  [[noreturn]] virtual void throw_corrupt(const std::string& cause) const = 0;
};

/// Returns only verified content, and reports everything else through `FrameSource::throw_corrupt`.
class FrameReader {
 public:
  struct Frame {
    std::string_view content;  ///< aligned as by `new`, and valid until the next read
    std::uint64_t record_count;
  };

  /// Reads the signature and the version, and throws `InputError` if the version is unsupported. `source` must outlive
  /// the reader.
  FrameReader(FrameSource& source, const FrameFormat& format);

  /// Returns `std::nullopt` at the end marker, which must be the end of the file.
  std::optional<Frame> read_frame();
  /// The content of the next frame, which must exist.
  std::string read_string();
  /// Reads a frame that `FrameWriter::write_number` wrote.
  std::uint64_t read_number();
  /// Verifies that no frame remains.
  void read_end_marker();

  std::uint64_t get_version() const { return version_; }
  /// As `FrameWriter::get_checksum`.
  std::uint64_t get_checksum() const { return checksum_; }

 private:
  void read_exactly(void* destination, std::size_t size_bytes);
  std::string_view read_content(std::uint64_t size_bytes);

  FrameSource& source_;
  FrameLayout layout_;
  std::uint64_t version_ = 0;
  std::uint64_t offset_ = 0;
  /// The offset of the frame that is being read, or was read last.
  std::uint64_t frame_offset_ = 0;
  std::uint64_t frame_count_ = 0;
  std::uint64_t checksum_ = 0;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_bytes_ = 0;
};

}  // namespace rekindle::detail
