#include "memory/memory_manager.hpp"

#include <sys/mman.h>

#include <rekindle/vector.hpp>

#include "memory/buffer_pool.hpp"

namespace rekindle::detail {

MemoryManager& MemoryManager::get_instance() {
  static auto* const instance = new MemoryManager;
  return *instance;
}

void MemoryManager::configure(std::uint64_t budget_bytes, const std::string& scratch_directory,
                              std::function<bool()> evict_partition) {
  spill_file_.set_directory(scratch_directory);
  evict_partition_ = std::move(evict_partition);
  budget_bytes_ = budget_bytes;
  buffer_pool::set_limit(budget_bytes);
}

void MemoryManager::evict_until_available(std::uint64_t requested_bytes) {
  while (buffer_pool::get_used_bytes() + requested_bytes > budget_bytes_) {
    if (evict_partition_()) continue;
    const std::shared_ptr<Page> page = Page::find_oldest_unpinned();
    if (!page) return;
    page->spill();
  }
}

Buffer allocate_buffer(std::size_t size_bytes) {
  MemoryManager::get_instance().evict_until_available(size_bytes);
  return buffer_pool::allocate(size_bytes);
}

void* allocate_counted(std::size_t size_bytes) {
  MemoryManager::get_instance().evict_until_available(size_bytes);
  return buffer_pool::allocate_raw(size_bytes);
}

void free_counted(void* data, std::size_t size_bytes) noexcept {
  buffer_pool::free_raw(static_cast<char*>(data), size_bytes);
}

void prefer_huge_pages(void* data, std::size_t size_bytes) {
  constexpr std::size_t huge_page_bytes = 2 << 20;
  if (std::align(huge_page_bytes, huge_page_bytes, data, size_bytes)) {
    madvise(data, size_bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
  }
}

std::uint64_t get_memory_budget_bytes() { return MemoryManager::get_instance().get_budget_bytes(); }

}  // namespace rekindle::detail
