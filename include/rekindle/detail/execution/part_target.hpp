#pragma once

#include <rekindle/transient.hpp>

namespace rekindle::detail {

/// Where tasks write the partitions of an output or a checkpoint. A file for each of many small partitions would cost
/// far more than their content, so such a part is *inline*: it is the result of its task, and the driver writes it.
struct PartTarget {
  Transient<std::string> directory;
  std::uint64_t inline_limit_bytes = 0;  ///< a smaller part is inline
};

/// The `inline_limit_bytes` for `partition_count` partitions. It is 0 for up to 64, and bounds the total size of the
/// inline parts to 8 MiB, or 256 bytes for each partition if that is more.
constexpr std::uint64_t compute_inline_limit(std::size_t partition_count) {
  if (partition_count <= 64) return 0;
  return std::clamp<std::uint64_t>((8 << 20) / partition_count, 256, 64 << 10);
}

}  // namespace rekindle::detail
