#pragma once

// Hand-written MPI versions of two workloads, which use only the numerical kernels of Rekindle.

#include <cstdint>
#include <string>

#include "timing.hpp"

namespace bench::plain {

struct World {
  int rank = 0;
  int size = 1;

  /// The index of the first row that `owner_rank` holds.
  std::int64_t get_first_row(std::int64_t row_count, int owner_rank) const { return row_count * owner_rank / size; }
};

Digest run_kmeans(const World& world, const std::string& data_directory, Stopwatch& watch);
Digest run_cg(const World& world, Stopwatch& watch);

}  // namespace bench::plain
