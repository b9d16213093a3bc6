#include "io/file_system/frames.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>

#include <rekindle/error.hpp>

namespace rekindle::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "framed files are little-endian");

/// Replaces the size of a frame in the end marker of the chained layout.
constexpr std::uint64_t chained_end_marker = ~std::uint64_t{0};

struct ChainedFrameHeader {
  std::uint64_t size_bytes;
  std::uint64_t checksum;
};

struct IndexedFrameHeader {
  std::uint64_t size_bytes;
  std::uint64_t record_count;
  std::uint64_t checksum;
};

template <class T>
std::string_view view_object_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint64_t compute_frame_checksum(FrameLayout layout, const FrameReader::Frame& frame, std::uint64_t frame_index,
                                     std::uint64_t previous_checksum) {
  const std::array context{frame.record_count, frame_index};
  const std::uint64_t seed =
      layout == FrameLayout::chained ? previous_checksum : XXH3_64bits(context.data(), sizeof context);
  return XXH3_64bits_withSeed(frame.content.data(), frame.content.size(), seed);
}

}  // namespace

FrameWriter::FrameWriter(FileWriter& file, const FrameFormat& format) : file_(file), layout_(format.layout) {
  file_.write(format.signature);
  if (layout_ == FrameLayout::chained) {
    write_number(format.version);
  } else {
    file_.write(view_object_bytes(format.version));
  }
}

void FrameWriter::write_frame(std::string_view content, std::uint64_t record_count) {
  assert(layout_ == FrameLayout::chained ? record_count == 1 : record_count > 0);
  append_frame(content, record_count);
}

void FrameWriter::write_number(std::uint64_t number) { write_frame(view_object_bytes(number)); }

void FrameWriter::write_end_marker() {
  if (layout_ == FrameLayout::chained) {
    file_.write(view_object_bytes(ChainedFrameHeader{chained_end_marker, checksum_}));
  } else {
    append_frame({}, 0);
  }
}

void FrameWriter::append_frame(std::string_view content, std::uint64_t record_count) {
  checksum_ = compute_frame_checksum(layout_, {content, record_count}, frame_count_++, checksum_);
  if (layout_ == FrameLayout::chained) {
    file_.write(view_object_bytes(ChainedFrameHeader{content.size(), checksum_}));
  } else {
    file_.write(view_object_bytes(IndexedFrameHeader{content.size(), record_count, checksum_}));
  }
  file_.write(content);
}

FrameReader::FrameReader(FrameSource& source, const FrameFormat& format) : source_(source), layout_(format.layout) {
  std::string signature(format.signature.size(), '\0');
  offset_ = source_.read(signature.data(), signature.size());
  if (offset_ != signature.size() || signature != format.signature)
    source_.throw_corrupt(fmt::format("invalid signature, expected {}", format.description));
  frame_offset_ = offset_;
  if (layout_ == FrameLayout::chained) {
    version_ = read_number();
  } else {
    read_exactly(&version_, sizeof version_);
  }
  if (version_ < 1 || version_ > format.version) {
    throw InputError(fmt::format("{} has format version {}, but this build reads versions 1 to {}", source_.get_path(),
                                 version_, format.version));
  }
}

std::optional<FrameReader::Frame> FrameReader::read_frame() {
  frame_offset_ = offset_;
  IndexedFrameHeader header{};
  if (layout_ == FrameLayout::chained) {
    ChainedFrameHeader chained{};
    read_exactly(&chained, sizeof chained);
    const bool is_end_marker = chained.size_bytes == chained_end_marker;
    header = {is_end_marker ? 0 : chained.size_bytes, is_end_marker ? 0U : 1U, chained.checksum};
  } else {
    read_exactly(&header, sizeof header);
  }

  const Frame frame{read_content(header.size_bytes), header.record_count};
  // The end marker of the chained layout repeats the previous checksum.
  if (frame.record_count > 0 || layout_ == FrameLayout::indexed)
    checksum_ = compute_frame_checksum(layout_, frame, frame_count_++, checksum_);
  if (header.checksum != checksum_)
    source_.throw_corrupt(fmt::format("checksum mismatch in the frame at offset {}", frame_offset_));
  if (frame.record_count > 0) return frame;
  if (offset_ != source_.get_size_bytes())
    source_.throw_corrupt(fmt::format("unexpected data after the end marker at offset {}", offset_));
  return std::nullopt;
}

std::string FrameReader::read_string() {
  const auto frame = read_frame();
  if (!frame) source_.throw_corrupt(fmt::format("unexpected end marker at offset {}, expected a frame", frame_offset_));
  return std::string(frame->content);
}

std::uint64_t FrameReader::read_number() {
  const std::string content = read_string();
  std::uint64_t number = 0;
  if (content.size() != sizeof number) {
    source_.throw_corrupt(fmt::format("the frame at offset {} has {} bytes, expected a number of {} bytes",
                                      frame_offset_, content.size(), sizeof number));
  }
  std::memcpy(&number, content.data(), sizeof number);
  return number;
}

void FrameReader::read_end_marker() {
  if (read_frame())
    source_.throw_corrupt(fmt::format("unexpected frame at offset {}, expected the end marker", frame_offset_));
}

void FrameReader::read_exactly(void* destination, std::size_t size_bytes) {
  if (size_bytes > 0 && source_.read(static_cast<char*>(destination), size_bytes) != size_bytes)
    source_.throw_corrupt(fmt::format("truncated frame at offset {}", frame_offset_));
  offset_ += size_bytes;
}

std::string_view FrameReader::read_content(std::uint64_t size_bytes) {
  // The size is not verified yet, so it is bounded before it determines an allocation.
  const std::uint64_t remaining_bytes = std::max(source_.get_size_bytes(), offset_) - offset_;
  if (size_bytes > remaining_bytes) {
    source_.throw_corrupt(fmt::format("truncated frame at offset {}: its size is {} bytes, but only {} remain",
                                      frame_offset_, size_bytes, remaining_bytes));
  }
  if (size_bytes > capacity_bytes_) {
    buffer_ = std::make_unique_for_overwrite<char[]>(size_bytes);
    capacity_bytes_ = size_bytes;
  }
  read_exactly(buffer_.get(), size_bytes);
  return {buffer_.get(), size_bytes};
}

}  // namespace rekindle::detail
