#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "memory/memory.hpp"
#include "memory/spill_file.hpp"

namespace rekindle::detail {

/// Enforces the memory budget by evicting cached partitions and spilling pages. Thread-safe, apart from `configure`.
/// There is one for the process, because `Allocator` is stateless and any thread may free what another allocated.
class MemoryManager {
 public:
  /// Never destroyed, because pages may be released during exit.
  static MemoryManager& get_instance();

  /// `evict_partition` frees one partition that can be recomputed, and returns false if there is none. It is tried
  /// before spilling. Call this before any task runs.
  void configure(std::uint64_t budget_bytes, const std::string& scratch_directory,
                 std::function<bool()> evict_partition);
  std::uint64_t get_budget_bytes() const { return budget_bytes_; }
  /// Evicts or spills until `requested_bytes` fit the budget, or until nothing can be freed.
  void evict_until_available(std::uint64_t requested_bytes);
  /// The bytes that the calling thread has spilled.
  static std::uint64_t get_thread_spilled_bytes();
  SpillFile& get_spill_file() { return spill_file_; }

 private:
  std::atomic<std::uint64_t> budget_bytes_ = ~std::uint64_t{0};
  std::function<bool()> evict_partition_;
  SpillFile spill_file_;
};

}  // namespace rekindle::detail
