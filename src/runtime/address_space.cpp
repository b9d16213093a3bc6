#include "runtime/address_space.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

namespace rekindle::detail {
namespace {

/// A task's hash tables, batches and file buffers, which the budget does not count.
constexpr std::uint64_t task_working_bytes = 16 << 20;
/// For heartbeats, the worker's main loop and MPI_Finalize.
constexpr std::uint64_t service_thread_count = 3;
/// glibc reserves this much for each arena but the main one, and by default makes up to 8 arenas for each core.
constexpr std::uint64_t arena_bytes = 64 << 20;
constexpr std::uint64_t default_arenas_per_core = 8;
/// Keeps the budgets positive when the reserves, which are upper bounds, exceed the space.
constexpr std::uint64_t min_data_bytes = 8 << 20;

std::uint64_t subtract_saturating(std::uint64_t left, std::uint64_t right) { return left - std::min(left, right); }

/// The arenas beside the main one may take an eighth of the space.
std::uint64_t get_extra_arena_count(const AddressSpace& space) { return space.available_bytes / 8 / arena_bytes; }

}  // namespace

AddressSpace AddressSpace::measure() {
  std::uint64_t total_pages = 0;
  std::uint64_t data_pages = 0;
  std::uint64_t skipped = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> skipped >> skipped >> skipped >> skipped >> data_pages;
  const auto page_bytes = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  rlimit total_limit{};
  rlimit data_limit{};
  getrlimit(RLIMIT_AS, &total_limit);
  getrlimit(RLIMIT_DATA, &data_limit);

  pthread_attr_t attributes;
  std::size_t stack_bytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  pthread_attr_destroy(&attributes);
  return {std::min(subtract_saturating(total_limit.rlim_cur, total_pages * page_bytes),
                   subtract_saturating(data_limit.rlim_cur, data_pages * page_bytes)),
          stack_bytes};
}

std::uint64_t AddressSpace::get_max_thread_count() const {
  return available_bytes / 3 / (thread_stack_bytes + task_working_bytes);
}

std::uint64_t AddressSpace::get_data_bytes(std::uint64_t thread_count) const {
  const std::uint64_t reserved_bytes = thread_count * (thread_stack_bytes + task_working_bytes) +
                                       service_thread_count * thread_stack_bytes +
                                       get_extra_arena_count(*this) * arena_bytes;
  return std::max(min_data_bytes, subtract_saturating(available_bytes, reserved_bytes));
}

void AddressSpace::limit_malloc_arenas() const {
  const std::uint64_t arena_count = 1 + get_extra_arena_count(*this);
  if (arena_count >= default_arenas_per_core * std::thread::hardware_concurrency()) return;
  mallopt(M_ARENA_MAX, static_cast<int>(arena_count));
}

}  // namespace rekindle::detail
