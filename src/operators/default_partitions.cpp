#include <atomic>
#include <rekindle/partitioning.hpp>

namespace rekindle::detail {
namespace {

/// Process-wide, because `default_partitions` receives no `Context`.
std::atomic<bool> are_counts_legacy = false;

}  // namespace

bool uses_legacy_partition_counts() { return are_counts_legacy; }

void set_legacy_partition_counts(bool is_enabled) { are_counts_legacy = is_enabled; }

std::size_t compute_element_partitions(std::uint64_t element_count, std::uint64_t size_bytes) {
  constexpr std::size_t legacy_max_count = 8;
  const std::size_t max_count = uses_legacy_partition_counts() ? legacy_max_count : max_partitions_by_item_count;
  return std::max(std::min(element_count, max_count), default_partitions(size_bytes));
}

std::size_t compute_range_partitions(std::uint64_t element_count) {
  // A range is not stored, so beyond this length more partitions would not save memory.
  constexpr std::uint64_t max_counted_elements = std::uint64_t{1} << 36;
  return compute_element_partitions(element_count,
                                    std::min(element_count, max_counted_elements) * sizeof(std::int64_t));
}

}  // namespace rekindle::detail
