#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace rekindle::hdf5 {

/// Passes decoded rows from a partition that ends inside a band of chunks to the partitions that follow it, which would
/// otherwise decompress those chunks again. Only a table that is aligned with another has such partitions. Thread-safe.
class BandCache {
 public:
  /// Rows [`begin_row`, `end_row`) of a plan, not yet converted.
  struct Rows {
    std::uint64_t begin_row = 0;
    std::uint64_t end_row = 0;
    std::vector<std::byte> bytes;
  };

  static constexpr std::uint64_t capacity_bytes = 64 << 20;

  /// Evicts the oldest entries if the capacity is exceeded.
  void insert(Rows rows) {
    const std::lock_guard lock(mutex_);
    entries_.push_back(std::make_shared<const Rows>(std::move(rows)));
    const auto add_size = [](std::uint64_t total, const auto& entry) { return total + entry->bytes.size(); };
    while (std::ranges::fold_left(entries_, std::uint64_t{0}, add_size) > capacity_bytes)
      entries_.erase(entries_.begin());
  }

  /// The entry that holds `begin_row`, or null. It is removed if the caller, which reads up to `end_row`, finishes it.
  std::shared_ptr<const Rows> take_rows(std::uint64_t begin_row, std::uint64_t end_row) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(
        entries_, [&](const auto& entry) { return entry->begin_row <= begin_row && begin_row < entry->end_row; });
    if (found == entries_.end()) return nullptr;
    std::shared_ptr<const Rows> rows = *found;
    if (end_row >= rows->end_row) entries_.erase(found);
    return rows;
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Rows>> entries_;  ///< oldest first
};

}  // namespace rekindle::hdf5
