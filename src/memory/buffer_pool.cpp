#include "memory/buffer_pool.hpp"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "memory/thread_shards.hpp"

namespace rekindle::detail::buffer_pool {
namespace {

constexpr std::size_t min_pooled_bytes = 64 << 10;
constexpr std::size_t huge_page_bytes = 2 << 20;
/// Lets tasks reuse their working buffers even when the budget is exhausted.
constexpr std::size_t always_kept_bytes = 12 << 20;
/// With this much in use under a large budget, smaller buffers are cut from huge pages, which saves page faults and TLB
/// misses on many small partitions.
constexpr std::uint64_t min_slab_usage_bytes = 16 << 20;
constexpr std::uint64_t min_slab_limit_bytes = 256 << 20;
/// What a small buffer costs beside its bytes: its page and slice.
constexpr std::size_t overhead_bytes = 192;

/// A thread keeps one unused buffer of each pooled size up to this, and publishes its usage in steps of this.
constexpr std::int64_t max_thread_local_bytes = 1 << 20;
constexpr std::uint64_t limit_per_thread_local_byte = 4096;

/// Lets a thread allocate and free buffers without writing to memory that other threads use.
struct ThreadCache {
  /// The change in usage that `Usage::published_bytes` lacks.
  std::atomic<std::int64_t> unpublished_bytes = 0;
  /// Element i is null, or an unused buffer of `min_pooled_bytes << i`.
  std::array<std::atomic<char*>, std::bit_width(max_thread_local_bytes / min_pooled_bytes)> unused = {};
};
constinit ThreadShards<ThreadCache> thread_caches;

struct alignas(128) Usage {
  std::atomic<std::int64_t> published_bytes = 0;
  std::atomic<std::int64_t> thread_local_bytes = max_thread_local_bytes;
};
constinit Usage usage;

void add_used_bytes(std::int64_t change_bytes) {
  std::atomic<std::int64_t>& unpublished_bytes = thread_caches.get_local().unpublished_bytes;
  const std::int64_t total_bytes = unpublished_bytes += change_bytes;
  if (std::abs(total_bytes) > usage.thread_local_bytes) usage.published_bytes += unpublished_bytes.exchange(0);
}

/// Null if buffers of `size` are too large for a thread to keep.
std::atomic<char*>* find_thread_slot(std::size_t size) {
  if (std::cmp_greater(size, usage.thread_local_bytes.load())) return nullptr;
  return &thread_caches.get_local().unused[std::countr_zero(size / min_pooled_bytes)];
}

struct Pool {
  std::mutex mutex;
  std::multimap<std::size_t, char*> unused;
  std::uint64_t unused_bytes = 0;
  std::uint64_t limit_bytes = ~std::uint64_t{0};
  /// The arguments of `unmap_on_release`.
  std::set<const char*> discarded_addresses;
  /// By size as in `ThreadCache::unused`, the part of a huge page that has not been handed out.
  std::array<std::span<char>, std::bit_width(huge_page_bytes / 2 / min_pooled_bytes)> slabs;

  void unmap_largest() {
    const auto [size, data] = *std::prev(unused.end());
    unused.erase(std::prev(unused.end()));
    unused_bytes -= size;
    munmap(data, size);
  }
};

/// Never destroyed: buffers may be released during exit.
Pool& get_pool() {
  static auto* const instance = new Pool;
  return *instance;
}

char* map_buffer(std::size_t size) {
  const std::size_t slack = size >= huge_page_bytes ? huge_page_bytes : 0;
  void* mapped = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  if (slack == 0) return static_cast<char*>(mapped);
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(mapped) % huge_page_bytes;
  char* aligned = static_cast<char*>(mapped) + skipped;
  if (skipped > 0) munmap(mapped, skipped);
  munmap(aligned + size, slack - skipped);
  madvise(aligned, size, MADV_HUGEPAGE);
  return aligned;
}

char* acquire_pooled(std::size_t size) {
  if (std::atomic<char*>* const slot = find_thread_slot(size)) {
    if (char* const data = slot->exchange(nullptr)) return data;
  }
  Pool& pool = get_pool();
  {
    const std::lock_guard lock(pool.mutex);
    if (const auto after = pool.unused.upper_bound(size);
        after != pool.unused.begin() && std::prev(after)->first == size) {
      pool.unused_bytes -= size;
      return pool.unused.extract(std::prev(after)).mapped();
    }
    // Unmapping as many unused bytes of other sizes keeps the peak size at the peak usage.
    const std::uint64_t target = pool.unused_bytes - std::min<std::uint64_t>(pool.unused_bytes, size);
    while (pool.unused_bytes > std::max<std::uint64_t>(target, always_kept_bytes)) pool.unmap_largest();
    if (size < huge_page_bytes && get_used_bytes() >= min_slab_usage_bytes &&
        pool.limit_bytes >= min_slab_limit_bytes) {
      std::span<char>& slab = pool.slabs[std::countr_zero(size / min_pooled_bytes)];
      if (slab.empty()) slab = {map_buffer(huge_page_bytes), huge_page_bytes};
      return std::exchange(slab, slab.subspan(size)).data();
    }
  }
  return map_buffer(size);
}

void release_pooled(char* data, std::size_t size) {
  if (std::atomic<char*>* const slot = find_thread_slot(size)) data = slot->exchange(data);
  if (data == nullptr) return;
  Pool& pool = get_pool();
  const std::lock_guard lock(pool.mutex);
  if (std::erase_if(pool.discarded_addresses,
                    [&](const char* address) { return address >= data && address < data + size; }) > 0) {
    munmap(data, size);
    return;
  }
  pool.unused.emplace(size, data);
  pool.unused_bytes += size;
  while (pool.unused_bytes > always_kept_bytes && pool.unused_bytes + get_used_bytes() > pool.limit_bytes)
    pool.unmap_largest();
}

std::size_t get_charged_bytes(std::size_t size_bytes) {
  if (size_bytes < min_pooled_bytes) return size_bytes + overhead_bytes;
  return size_bytes < huge_page_bytes ? std::bit_ceil(size_bytes) : round_up(size_bytes, huge_page_bytes);
}

char* acquire_buffer(std::size_t size_bytes) {
  return size_bytes < min_pooled_bytes ? new char[size_bytes] : acquire_pooled(get_charged_bytes(size_bytes));
}

void release_buffer(char* data, std::size_t size_bytes) {
  if (size_bytes < min_pooled_bytes) {
    delete[] data;
  } else {
    release_pooled(data, get_charged_bytes(size_bytes));
  }
}

/// Counts a small buffer together with its reference counts, which share its allocation.
template <class T>
struct CountingAllocator {
  using value_type = T;
  CountingAllocator() = default;
  template <class U>
  explicit CountingAllocator(const CountingAllocator<U>&) {}

  T* allocate(std::size_t count) { return reinterpret_cast<T*>(allocate_raw(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) { free_raw(reinterpret_cast<char*>(data), count * sizeof(T)); }
  bool operator==(const CountingAllocator&) const = default;
};

struct alignas(std::max_align_t) AlignedBytes {
  char bytes[alignof(std::max_align_t)];
};

}  // namespace

char* allocate_raw(std::size_t size_bytes) {
  char* data = acquire_buffer(size_bytes);
  add_used_bytes(static_cast<std::int64_t>(get_charged_bytes(size_bytes)));
  return data;
}

void free_raw(char* data, std::size_t size_bytes) {
  add_used_bytes(-static_cast<std::int64_t>(get_charged_bytes(size_bytes)));
  release_buffer(data, size_bytes);
}

Buffer allocate(std::size_t size_bytes) {
  if (size_bytes > min_pooled_bytes / 2)
    return {allocate_raw(size_bytes), [size_bytes](char* data) { free_raw(data, size_bytes); }};
  auto owner = std::allocate_shared_for_overwrite<AlignedBytes[]>(
      CountingAllocator<AlignedBytes>(),
      round_up(std::max(size_bytes, 1UZ), sizeof(AlignedBytes)) / sizeof(AlignedBytes));
  char* const data = reinterpret_cast<char*>(owner.get());
  return {std::move(owner), data};
}

std::uint64_t get_used_bytes() {
  return std::max<std::int64_t>(0, usage.published_bytes + thread_caches.get_local().unpublished_bytes);
}

void set_limit(std::uint64_t limit_bytes) {
  const std::lock_guard lock(get_pool().mutex);
  get_pool().limit_bytes = limit_bytes;
  usage.thread_local_bytes = static_cast<std::int64_t>(
      std::min<std::uint64_t>(max_thread_local_bytes, limit_bytes / limit_per_thread_local_byte));
  for (ThreadCache& cache : thread_caches.get_all()) usage.published_bytes += cache.unpublished_bytes.exchange(0);
}

void unmap_on_release(const char* address) {
  const std::lock_guard lock(get_pool().mutex);
  get_pool().discarded_addresses.insert(address);
}

void trim() {
  for (ThreadCache& cache : thread_caches.get_all()) {
    for (std::size_t i = 0; i < cache.unused.size(); ++i) {
      if (char* const data = cache.unused[i].exchange(nullptr)) munmap(data, min_pooled_bytes << i);
    }
  }
  const std::lock_guard lock(get_pool().mutex);
  while (!get_pool().unused.empty()) get_pool().unmap_largest();
}

}  // namespace rekindle::detail::buffer_pool

rekindle::detail::Buffer rekindle::detail::allocate_unbudgeted(std::size_t size_bytes) {
  return {buffer_pool::acquire_buffer(size_bytes),
          [size_bytes](char* data) { buffer_pool::release_buffer(data, size_bytes); }};
}
