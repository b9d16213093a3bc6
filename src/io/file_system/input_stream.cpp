#include "io/file_system/input_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>

#include <rekindle/error.hpp>

#include "io/file_system/decompression.hpp"
#include "io/file_system/utf16_stream.hpp"

namespace rekindle::detail {
namespace {

/// Bounds the work on a file that decompresses to itself.
constexpr int max_compression_layers = 8;

class FileStream final : public InputStream {
 public:
  FileStream(const OpenFile& file, std::uint64_t offset) : file_(file), offset_(offset) {}

  std::size_t read(char* destination, std::size_t size) override {
    const std::size_t byte_count = file_.read(offset_, destination, size);
    offset_ += byte_count;
    return byte_count;
  }

 private:
  const OpenFile& file_;
  std::uint64_t offset_;
};

}  // namespace

std::string_view PeekableStream::peek(std::size_t size) {
  if (end_ - begin_ < size) {
    if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    while (end_ < size) {
      const std::size_t read_size = std::max(size - end_, format_head_bytes);
      if (buffer_.size() < end_ + read_size) buffer_.resize(end_ + read_size);
      const std::size_t byte_count = source_->read(buffer_.data() + end_, read_size);
      if (byte_count == 0) break;
      end_ += byte_count;
    }
  }
  return {buffer_.data() + begin_, end_ - begin_};
}

void PeekableStream::consume(std::size_t size) {
  assert(size <= end_ - begin_);
  begin_ += size;
  offset_ += size;
}

void PeekableStream::consume_nul_bytes() {
  constexpr std::size_t block_bytes = 64 << 10;
  while (peek(1).starts_with('\0')) {
    const std::string_view bytes = peek(block_bytes);
    consume(std::min(bytes.find_first_not_of('\0'), bytes.size()));
  }
}

std::size_t PeekableStream::read(char* destination, std::size_t size) {
  if (begin_ == end_) {
    const std::size_t byte_count = source_->read(destination, size);
    offset_ += byte_count;
    return byte_count;
  }
  const std::size_t byte_count = peek(0).copy(destination, size);
  consume(byte_count);
  return byte_count;
}

std::unique_ptr<InputStream> open_file_stream(const OpenFile& file, std::uint64_t offset) {
  return std::make_unique<FileStream>(file, offset);
}

DecodedFile open_decoded_file(const OpenFile& file) {
  const std::string& path = file.get_file().path;
  DecodedFile decoded{std::make_unique<PeekableStream>(open_file_stream(file, 0))};
  const auto peek_head = [&] { return decoded.stream->peek(compression_head_bytes); };
  decoded.compression = identify_compression(peek_head());
  for (int layer_count = 0; identify_compression(peek_head()) != Compression::none; ++layer_count) {
    if (layer_count == max_compression_layers) {
      throw InputError(fmt::format("{} has more than {} layers of compression", path, max_compression_layers));
    }
    decoded.stream = std::make_unique<PeekableStream>(open_decompressed_stream(std::move(decoded.stream), path));
  }
  if (const Utf16Mark mark = identify_utf16_mark(peek_head()); mark != Utf16Mark::none) {
    decoded.is_utf16 = true;
    decoded.stream = std::make_unique<PeekableStream>(open_utf16_stream(std::move(decoded.stream), mark, path));
  }
  return decoded;
}

}  // namespace rekindle::detail
