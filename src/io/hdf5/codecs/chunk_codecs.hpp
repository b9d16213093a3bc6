#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The interface of the module that decompresses HDF5 chunks.
namespace rekindle::hdf5 {

/// The values are the registered HDF5 filter identifiers.
enum class Codec : int { bzip2 = 307, lzf = 32000, blosc = 32001, zstd = 32015 };

enum class DecompressStatus : std::uint8_t { ok, output_too_small, corrupt };

/// Sets `output_bytes` if the status is `ok`. Thread-safe.
extern "C" DecompressStatus rekindle_decompress_chunk(Codec codec, std::span<const std::byte> input,
                                                      std::span<std::byte> output, std::size_t& output_bytes);

}  // namespace rekindle::hdf5
