#pragma once

#include <rekindle/detail/io/dense_source.hpp>

#include "io/hdf5/chunk_index.hpp"

namespace rekindle::detail {

struct Hdf5Input::State {
  hdf5::Plan plan;
  std::vector<hdf5::Split> splits;
  std::vector<hdf5::ChunkIndex> chunk_indices;

  /// Reads the chunk indices. Call it on the driver.
  static State create(hdf5::Plan plan, std::vector<hdf5::Split> splits);
};

/// The number of partitions that the caller or `--partitions` requests; 0 if neither does.
inline std::size_t get_requested_partitions(const Context& ctx, std::size_t partitions) {
  return partitions > 0 ? partitions : ctx.options().partitions;
}

}  // namespace rekindle::detail
