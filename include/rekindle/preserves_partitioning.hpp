#pragma once

namespace rekindle {

/// The type of `preserves_partitioning`.
struct PreservesPartitioning {};

/// Declares to `map_partitions`, `map_partitions_with_index` or `zip_partitions` that the function leaves every key in
/// its partition, so that the result keeps the partitioner. Each task verifies this.
inline constexpr PreservesPartitioning preserves_partitioning;

}  // namespace rekindle
