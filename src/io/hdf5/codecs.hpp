#pragma once

#include <string>

#include "io/hdf5/codecs/chunk_codecs.hpp"
#include "io/hdf5/library.hpp"

// LZF, zstd, bzip2 and blosc, which the HDF5 library has only as plugins.
namespace rekindle::hdf5 {

bool is_codec(H5Z_filter_t filter);

/// Loads the codecs module on first use. Needs no lock.
DecompressStatus decompress_chunk(Codec codec, std::span<const std::byte> input, std::span<std::byte> output,
                                  std::size_t& output_bytes);

/// Lets the HDF5 library read chunks that use the codecs. The caller holds a `LibraryLock`.
void register_codecs();

/// Registers the codecs if `dataset` uses one. Returns the first filter of `dataset` that the library still lacks, as
/// "32008 (bitshuffle)", or an empty string. The caller holds a `LibraryLock`.
std::string prepare_filters(hid_t dataset);

}  // namespace rekindle::hdf5
