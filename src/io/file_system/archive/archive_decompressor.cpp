#include <archive.h>
#include <fmt/format.h>

#include <exception>
#include <new>

#include <rekindle/error.hpp>

#include "io/file_system/decompression.hpp"

namespace rekindle::detail {
namespace {

struct ArchiveFilter {
  int code;
  int (*enable)(archive*);
};

ArchiveFilter get_filter(Compression compression) {
  switch (compression) {
    case Compression::bzip2: return {ARCHIVE_FILTER_BZIP2, archive_read_support_filter_bzip2};
    case Compression::xz: return {ARCHIVE_FILTER_XZ, archive_read_support_filter_xz};
    case Compression::lzma: return {ARCHIVE_FILTER_LZMA, archive_read_support_filter_lzma};
    case Compression::zstd: return {ARCHIVE_FILTER_ZSTD, archive_read_support_filter_zstd};
    case Compression::lz4: return {ARCHIVE_FILTER_LZ4, archive_read_support_filter_lz4};
    default: throw Error(fmt::format("the archive module has no filter for {}", get_compression_name(compression)));
  }
}

/// Runs exactly one filter. libarchive ignores trailing data, so the bytes that it has not used stay in the input.
class ArchiveDecompressor final : public InputStream {
 public:
  explicit ArchiveDecompressor(const CompressedMember& member)
      : member_(member), begin_offset_(member.input.get_offset()) {
    if (!archive_) throw std::bad_alloc();
    const ArchiveFilter filter = get_filter(member.compression);
    // Any other status means that libarchive would run an external program.
    if (filter.enable(archive_.get()) != ARCHIVE_OK) {
      throw InputError(fmt::format("cannot read {}: libarchive was built without {}", member.path,
                                   get_compression_name(member.compression)));
    }
    check_status(archive_read_append_filter(archive_.get(), filter.code));
    check_status(archive_read_support_format_raw(archive_.get()));
    check_status(archive_read_support_format_empty(archive_.get()));
    check_status(archive_read_open(archive_.get(), this, nullptr, supply_input, nullptr));
    // An error in the first block also selects the empty format, and leaves only its message.
    if (archive_error_string(archive_.get()) != nullptr) check_status(ARCHIVE_FATAL);
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    is_empty_ = status == ARCHIVE_EOF;
    if (!is_empty_) check_status(status);
  }

  std::size_t read(char* destination, std::size_t size) override {
    const la_ssize_t byte_count = is_empty_ ? 0 : archive_read_data(archive_.get(), destination, size);
    check_status(byte_count);
    if (byte_count == 0) consume_used_input();
    return byte_count;
  }

 private:
  static la_ssize_t supply_input(archive* /*archive*/, void* client_data, const void** block) {
    auto& self = *static_cast<ArchiveDecompressor*>(client_data);
    try {
      self.consume_used_input();
      PeekableStream& input = self.member_.input;
      const std::size_t pending_bytes = self.begin_offset_ + self.supplied_bytes_ - input.get_offset();
      const std::string_view bytes = input.peek(pending_bytes + compressed_block_bytes).substr(pending_bytes);
      self.supplied_bytes_ += bytes.size();
      *block = bytes.data();
      return std::ssize(bytes);
    } catch (...) {
      self.input_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void consume_used_input() {
    member_.input.consume(begin_offset_ + archive_filter_bytes(archive_.get(), -1) - member_.input.get_offset());
  }

  void check_status(la_ssize_t status) const {
    if (input_error_) std::rethrow_exception(input_error_);
    if (status >= 0) return;
    const char* const message = archive_error_string(archive_.get());
    member_.throw_corrupt_data(message != nullptr ? message : "decompression failed");
  }

  CompressedMember member_;
  std::uint64_t begin_offset_;
  std::uint64_t supplied_bytes_ = 0;
  bool is_empty_ = false;
  std::exception_ptr input_error_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

}  // namespace

extern "C" OpenArchiveDecompressor rekindle_open_archive_decompressor;

void rekindle_open_archive_decompressor(const CompressedMember& member, std::unique_ptr<InputStream>& decompressor) {
  decompressor = std::make_unique<ArchiveDecompressor>(member);
}

}  // namespace rekindle::detail
