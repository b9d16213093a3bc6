#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/file_system/input_stream.hpp"

namespace rekindle::detail {

/// Removes one layer of compression from `input`, which is one or more compressed members and optional zero padding.
/// Reading throws `InputError`, which names `path`, if a member is truncated or corrupt, or other data follows it.
std::unique_ptr<InputStream> open_decompressed_stream(std::unique_ptr<PeekableStream> input, const std::string& path);

/// The number of compressed bytes that a decompressor requests at a time.
inline constexpr std::size_t compressed_block_bytes = 64 << 10;

/// The compressed data at the current offset of `input`.
struct CompressedMember {
  PeekableStream& input;
  Compression compression;
  const std::string& path;

  [[noreturn]] void throw_corrupt_data(std::string_view cause) const;
};

/// The entry point of the archive module. When the stream ends, it has consumed exactly the bytes that it decoded.
using OpenArchiveDecompressor = void(const CompressedMember& member, std::unique_ptr<InputStream>& decompressor);

}  // namespace rekindle::detail
