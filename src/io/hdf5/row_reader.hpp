#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "io/hdf5/band_cache.hpp"
#include "io/hdf5/buffer.hpp"
#include "io/hdf5/stored_rows.hpp"

namespace rekindle::hdf5 {

/// Reads one split of a plan. The plan, its indices and the cache must outlive the reader. Readers may run
/// concurrently.
class RowReader {
 public:
  RowReader(const Plan& plan, const std::vector<ChunkIndex>& chunk_indices, const Split& split, BandCache& cache);

  /// As many whole, converted rows as fit the cache, and at least one; valid until the next call; empty at the end.
  std::span<const std::byte> read_batch();

 private:
  std::uint64_t get_batch_row_count() const;
  void read_band();
  bool read_cached_band();
  void read_stored_band();
  /// Converts a batch that failed again, row by row, and throws the error with the index of its row.
  void report_invalid_row(const std::byte* stored, std::uint64_t first_row, std::uint64_t row_count);

  const Plan& plan_;
  const std::vector<ChunkIndex>& chunk_indices_;
  BandCache& cache_;
  std::shared_ptr<const BandCache::Rows> cached_rows_;
  /// For a split within one row: a part whose rows consist of the selected elements only.
  std::optional<Part> narrowed_part_;
  std::uint64_t row_bytes_;  ///< after conversion
  std::uint64_t row_;
  std::uint64_t end_;
  const Part* part_ = nullptr;
  std::unique_ptr<StoredRows> stored_;
  const std::byte* band_ = nullptr;
  std::uint64_t band_rows_ = 0;
  Buffer converted_;
};

}  // namespace rekindle::hdf5
