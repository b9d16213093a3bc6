#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/file_system/file_format.hpp"
#include "io/file_system/open_file.hpp"

namespace rekindle::detail {

/// A sequential source of bytes.
class InputStream {
 public:
  virtual ~InputStream() = default;

  /// Reads up to `size` bytes and returns the byte count, which is 0 only at the end. `size` must be at least 16.
  virtual std::size_t read(char* destination, std::size_t size) = 0;
};

/// Adds lookahead to a stream. Once the buffered bytes are consumed, `read` bypasses the buffer.
class PeekableStream final : public InputStream {
 public:
  explicit PeekableStream(std::unique_ptr<InputStream> source) : source_(std::move(source)) {}

  /// All buffered bytes: at least `size`, unless the stream ends first. Valid until the next `peek`.
  std::string_view peek(std::size_t size);
  /// Skips `size` of the bytes that `peek` returned.
  void consume(std::size_t size);
  /// Skips to the next byte that is not NUL, or to the end.
  void consume_nul_bytes();
  std::size_t read(char* destination, std::size_t size) override;

  /// The number of bytes consumed or read so far.
  std::uint64_t get_offset() const { return offset_; }

 private:
  std::unique_ptr<InputStream> source_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
};

/// The raw bytes from `offset` on. `file` must outlive the stream.
std::unique_ptr<InputStream> open_file_stream(const OpenFile& file, std::uint64_t offset);

struct DecodedFile {
  std::unique_ptr<PeekableStream> stream;
  Compression compression = Compression::none;  ///< of the outermost layer
  bool is_utf16 = false;
};

/// Removes every layer of compression, and converts UTF-16 with a byte-order mark. `file` must outlive the stream.
DecodedFile open_decoded_file(const OpenFile& file);

}  // namespace rekindle::detail
