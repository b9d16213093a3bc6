#pragma once

#include <cstdint>

namespace rekindle::detail {

/// What RLIMIT_AS and RLIMIT_DATA leave to one process. They count mapped memory, whether or not it is resident.
struct AddressSpace {
  /// Under the tighter limit, after what is mapped already.
  std::uint64_t available_bytes = 0;
  std::uint64_t thread_stack_bytes = 0;

  static AddressSpace measure();

  /// The number of task threads that leaves most of the space for data.
  std::uint64_t get_max_thread_count() const;
  /// What is left for data beside `thread_count` task threads, the runtime's own threads and malloc's arenas.
  std::uint64_t get_data_bytes(std::uint64_t thread_count) const;
  /// Keeps malloc within the quota that `get_data_bytes` assumes. Call before starting threads.
  void limit_malloc_arenas() const;
};

}  // namespace rekindle::detail
