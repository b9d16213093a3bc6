#include "io/file_system/decompression.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include <rekindle/error.hpp>

#include "common/module.hpp"

namespace rekindle::detail {
namespace {

/// Uses zlib directly, because the gzip filter of libarchive 3.8 verifies neither the CRC nor the length.
class GzipDecompressor final : public InputStream {
 public:
  explicit GzipDecompressor(const CompressedMember& member) : member_(member) {
    if (inflateInit2(&zlib_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecompressor() override { inflateEnd(&zlib_); }

  std::size_t read(char* destination, std::size_t size) override {
    const auto capacity = static_cast<uInt>(std::min<std::size_t>(size, 1 << 30));
    zlib_.next_out = reinterpret_cast<Bytef*>(destination);
    zlib_.avail_out = capacity;
    while (zlib_.avail_out > 0 && !has_ended_) {
      std::string_view input = member_.input.peek(0);
      if (input.empty()) input = member_.input.peek(compressed_block_bytes);
      if (input.empty()) member_.throw_corrupt_data("unexpected end of file");
      zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      zlib_.avail_in = input.size();
      const int status = inflate(&zlib_, Z_NO_FLUSH);
      member_.input.consume(input.size() - zlib_.avail_in);
      has_ended_ = status == Z_STREAM_END;
      if (status != Z_OK && !has_ended_) member_.throw_corrupt_data(zlib_.msg ? zlib_.msg : zError(status));
    }
    return capacity - zlib_.avail_out;
  }

 private:
  CompressedMember member_;
  z_stream zlib_{};
  bool has_ended_ = false;
};

std::unique_ptr<InputStream> open_decompressor(const CompressedMember& member) {
  if (member.compression == Compression::gzip) return std::make_unique<GzipDecompressor>(member);
  static auto* const open_archive_decompressor =
      load_module_function<OpenArchiveDecompressor>("archive", "rekindle_open_archive_decompressor");
  std::unique_ptr<InputStream> decompressor;
  open_archive_decompressor(member, decompressor);
  return decompressor;
}

class DecompressedStream final : public InputStream {
 public:
  DecompressedStream(std::unique_ptr<PeekableStream> input, std::string path)
      : input_(std::move(input)), path_(std::move(path)) {}

  std::size_t read(char* destination, std::size_t size) override {
    while (decompressor_ || open_next_member()) {
      if (const std::size_t byte_count = decompressor_->read(destination, size)) return byte_count;
      decompressor_.reset();
    }
    return 0;
  }

 private:
  bool open_next_member() {
    // Tape drives and some archivers pad with zeros.
    input_->consume_nul_bytes();
    const std::string_view head = input_->peek(compression_head_bytes);
    if (head.empty()) return false;
    const Compression compression = identify_compression(head);
    if (compression == Compression::none) {
      CompressedMember{*input_, compression_, path_}.throw_corrupt_data("unexpected data after the compressed stream");
    }
    compression_ = compression;
    decompressor_ = open_decompressor({*input_, compression_, path_});
    return true;
  }

  std::unique_ptr<PeekableStream> input_;
  std::string path_;
  Compression compression_ = Compression::none;
  std::unique_ptr<InputStream> decompressor_;
};

}  // namespace

void CompressedMember::throw_corrupt_data(std::string_view cause) const {
  throw InputError(fmt::format("{} is a truncated or corrupt {} file: {} (near byte {})", path,
                               get_compression_name(compression), cause, input.get_offset()));
}

std::unique_ptr<InputStream> open_decompressed_stream(std::unique_ptr<PeekableStream> input, const std::string& path) {
  return std::make_unique<DecompressedStream>(std::move(input), path);
}

}  // namespace rekindle::detail
