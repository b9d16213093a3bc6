#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/hdf5/chunk_filters.hpp"
#include "io/hdf5/splits.hpp"

namespace rekindle::hdf5 {

struct ChunkLocation {
  std::uint64_t offset = 0;
  std::uint32_t size_bytes = 0;  ///< 0 if the chunk was never written
  std::uint32_t skipped_filters = 0;
};

/// The positions of a dataset's chunks in its file. With these a task reads chunks without the HDF5 library, in which
/// opening a dataset takes as long as reading a small partition, and which serves one thread at a time.
struct ChunkIndex {
  std::vector<ChunkFilters::Stage> filter_stages;
  std::vector<ChunkLocation> locations;  ///< in row-major order; empty if there is no index
};

/// The position in `ChunkIndex::locations` of the chunk of `part` whose first element is at `origin`.
std::size_t get_chunk_number(const Part& part, std::span<const hsize_t> origin);

/// Returns an index for each part of `plan`. It is empty unless the part has many `splits` of few chunks each.
[[gnu::cold]] std::vector<ChunkIndex> read_chunk_indices(const Plan& plan, const std::vector<Split>& splits);

}  // namespace rekindle::hdf5
