#include "io/hdf5/chunk_filters.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "io/hdf5/codecs.hpp"

namespace rekindle::hdf5 {
namespace {

constexpr std::size_t checksum_bytes = 4;

/// The chunk ends in two sums modulo 65535 over its big-endian 16-bit words, each stored little-endian.
bool verify_checksum(const std::byte* chunk, std::size_t payload_bytes) {
  constexpr std::uint64_t modulus = 65535;
  constexpr std::size_t block_bytes = std::size_t{1} << 20;  // short enough for the sums not to overflow
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(chunk);
  std::uint64_t words = 0;
  std::uint64_t prefixes = 0;
  for (std::size_t position = 0; position < payload_bytes;) {
    for (const std::size_t end = std::min(payload_bytes, position + block_bytes); position < end; position += 2) {
      words += bytes[position] * 256U + (position + 1 < end ? bytes[position + 1] : 0U);
      prefixes += words;
    }
    words %= modulus;
    prefixes %= modulus;
  }
  const std::uint8_t* stored = bytes + payload_bytes;
  return (stored[0] + stored[1] * 256U) % modulus == words && (stored[2] + stored[3] * 256U) % modulus == prefixes;
}

/// Interleaves whole blocks, whose fixed shape lets the compiler vectorise. Returns the number of elements written.
template <std::size_t ElementBytes>
std::size_t interleave_blocks(const std::byte* __restrict planes, std::byte* __restrict elements, std::size_t count) {
  constexpr std::size_t block = 64;
  std::size_t element_index = 0;
  for (; element_index + block <= count; element_index += block) {
    for (std::size_t index = 0; index < block; ++index) {
#pragma GCC unroll 8
      for (std::size_t plane = 0; plane < ElementBytes; ++plane) {
        elements[(element_index + index) * ElementBytes + plane] = planes[plane * count + element_index + index];
      }
    }
  }
  return element_index;
}

/// The filter stores all first bytes, then all second bytes and so on, and then the remainder of the chunk.
void unshuffle(const std::byte* planes, std::byte* elements, std::size_t bytes, std::size_t element_bytes) {
  const std::size_t count = bytes / element_bytes;
  std::size_t index = 0;
  if (element_bytes == 2) index = interleave_blocks<2>(planes, elements, count);
  if (element_bytes == 4) index = interleave_blocks<4>(planes, elements, count);
  if (element_bytes == 8) index = interleave_blocks<8>(planes, elements, count);
  for (; index < count; ++index) {
    for (std::size_t plane = 0; plane < element_bytes; ++plane) {
      elements[index * element_bytes + plane] = planes[plane * count + index];
    }
  }
  std::memcpy(elements + count * element_bytes, planes + count * element_bytes, bytes % element_bytes);
}

}  // namespace

void ChunkFilters::FreeInflater::operator()(libdeflate_decompressor* inflater) const {
  libdeflate_free_decompressor(inflater);
}

std::optional<std::vector<ChunkFilters::Stage>> ChunkFilters::read_stages(hid_t dataset) {
  const OwnedId creation(H5Dget_create_plist(dataset));
  unsigned options = 0;
  check_status(H5Pget_chunk_opts(creation, &options));
  if ((options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0) return {};

  std::vector<Stage> stages;
  for (int index = 0, count = check_status(H5Pget_nfilters(creation)); index < count; ++index) {
    unsigned parameter = 0;
    std::size_t parameters = 1;
    const H5Z_filter_t filter = H5Pget_filter2(creation, index, nullptr, &parameters, &parameter, 0, nullptr, nullptr);
    const bool is_shuffle = filter == H5Z_FILTER_SHUFFLE && parameter > 0;
    if (!is_shuffle && filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_FLETCHER32 && !is_codec(filter)) return {};
    stages.push_back({filter, parameter});
  }
  return stages;
}

ChunkFilters::ChunkFilters(std::vector<Stage> stages)
    : stages_(std::move(stages)), inflater_(libdeflate_alloc_decompressor()) {
  if (!inflater_) throw std::bad_alloc();
}

bool ChunkFilters::decompress_stage(H5Z_filter_t filter, std::span<const std::byte> input, std::size_t decoded_bytes,
                                    std::size_t& output_bytes) {
  // Earlier filters may have expanded the chunk: a checksum, or another compressor on incompressible data.
  const std::size_t capacity = decoded_bytes + decoded_bytes / 16 + 1024;
  const std::span output(scratch_.reserve(capacity), capacity);
  if (filter != H5Z_FILTER_DEFLATE) {
    return decompress_chunk(static_cast<Codec>(filter), input, output, output_bytes) == DecompressStatus::ok;
  }
  return libdeflate_zlib_decompress(inflater_.get(), input.data(), input.size(), output.data(), output.size(),
                                    &output_bytes) == LIBDEFLATE_SUCCESS;
}

bool ChunkFilters::decode(Buffer& chunk, std::size_t stored_bytes, std::uint32_t skipped_filters,
                          std::size_t decoded_bytes) {
  std::size_t bytes = stored_bytes;
  for (std::size_t index = stages_.size(); index-- > 0;) {
    if ((skipped_filters >> index & 1U) != 0) continue;
    const Stage& stage = stages_[index];
    if (stage.filter == H5Z_FILTER_FLETCHER32) {
      if (bytes < checksum_bytes) return false;
      bytes -= checksum_bytes;
      if (!verify_checksum(chunk.data(), bytes)) return false;
      continue;
    }
    if (stage.filter == H5Z_FILTER_SHUFFLE) {
      unshuffle(chunk.data(), scratch_.reserve(bytes), bytes, stage.element_bytes);
    } else if (!decompress_stage(stage.filter, {chunk.data(), bytes}, decoded_bytes, bytes)) {
      return false;
    }
    std::swap(chunk, scratch_);
  }
  return bytes == decoded_bytes;
}

}  // namespace rekindle::hdf5
