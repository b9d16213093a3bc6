#pragma once

#include <cstdint>

namespace rekindle {

/// Where `Rdd::persist` keeps partitions.
enum class StorageLevel : std::uint8_t {
  /// Not stored: each job computes the partitions that it needs.
  none,
  /// In RAM. Over the budget, a partition that is computed directly from a source is evicted and recomputed when
  /// needed; any other is spilled.
  memory,
  /// In RAM, and spilled to the scratch directory over the budget.
  memory_and_disk,
  /// In the scratch directory.
  disk,
  /// As `memory_and_disk`, on two workers.
  replicated,
};

}  // namespace rekindle
