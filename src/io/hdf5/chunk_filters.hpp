#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/hdf5/buffer.hpp"
#include "io/hdf5/library.hpp"

struct libdeflate_decompressor;

namespace rekindle::hdf5 {

/// Decodes gzip, shuffle, Fletcher-32 and the filters of codecs.hpp without the library, so threads run in parallel.
class ChunkFilters {
 public:
  struct Stage {
    H5Z_filter_t filter;
    unsigned element_bytes;
  };

  /// Nothing if the dataset uses any other filter. The caller holds a `LibraryLock`.
  static std::optional<std::vector<Stage>> read_stages(hid_t dataset);

  explicit ChunkFilters(std::vector<Stage> stages);

  /// Decodes the first `stored_bytes` of `chunk` in place. Bits in `skipped_filters` mark filters that the writer
  /// skipped. False if the chunk is corrupt.
  bool decode(Buffer& chunk, std::size_t stored_bytes, std::uint32_t skipped_filters, std::size_t decoded_bytes);

 private:
  struct FreeInflater {
    void operator()(libdeflate_decompressor* inflater) const;
  };

  /// Decompresses `input` into `scratch_` and sets `output_bytes`. False if it is corrupt.
  bool decompress_stage(H5Z_filter_t filter, std::span<const std::byte> input, std::size_t decoded_bytes,
                        std::size_t& output_bytes);

  std::vector<Stage> stages_;
  std::unique_ptr<libdeflate_decompressor, FreeInflater> inflater_;
  Buffer scratch_;
};

}  // namespace rekindle::hdf5
