#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace rekindle {
namespace detail {

/// An input of n elements or files gets at least min(n, this) partitions by default, because each may be expensive.
inline constexpr std::size_t max_partitions_by_item_count = 1024;

/// Whether this run continues a checkpoint from before format version 3. Its RDDs are then partitioned as in the run
/// that wrote the checkpoint. Always false on a worker rank.
bool uses_legacy_partition_counts();
void set_legacy_partition_counts(bool is_enabled);

/// The default partition count of `range` and `parallelize`.
std::size_t compute_element_partitions(std::uint64_t element_count, std::uint64_t size_bytes);
/// The default partition count of a `range` of `element_count` numbers.
std::size_t compute_range_partitions(std::uint64_t element_count);

}  // namespace detail

/// Returns the partition count for an input of `size_bytes`. It is 1 up to 1 MiB, and then the smallest power of two
/// that gives a partition at most 256 KiB up to 128 partitions, 2 MiB up to 256, 4 MiB up to 16,384, and 64 MiB up to
/// the maximum of 1,048,576. It never depends on ranks or threads, so neither do results. In a run that resumes a
/// checkpoint of Rekindle 0.2, it is the count of that version.
constexpr std::size_t default_partitions(std::uint64_t size_bytes) {
  const auto count_splits = [size_bytes](std::uint64_t split_bytes) {
    return size_bytes / split_bytes + (size_bytes % split_bytes != 0);
  };
  if (size_bytes <= 1 << 20) return 1;
  if !consteval {
    if (detail::uses_legacy_partition_counts())
      return std::max(std::min<std::uint64_t>(count_splits(1 << 20), 8), count_splits(64 << 20));
  }
  const auto count_up_to = [&](std::uint64_t max_count, std::uint64_t split_bytes) {
    return std::bit_ceil(std::min(count_splits(split_bytes), max_count));
  };
  return std::max({count_up_to(128, 256 << 10), count_up_to(256, 2 << 20), count_up_to(16'384, 4 << 20),
                   count_up_to(1 << 20, 64 << 20)});
}

/// Returns the offset of slice `index` when `total` items are split into `slice_count` slices of near-equal size:
/// floor(index * total / slice_count).
constexpr std::uint64_t slice_start(std::uint64_t total, std::uint64_t index, std::uint64_t slice_count) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(total) * index / slice_count);
}

}  // namespace rekindle
