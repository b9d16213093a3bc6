#include <mutex>

#include "memory/memory_manager.hpp"
#include "memory/thread_shards.hpp"

namespace rekindle::detail {

/// The resident pages that one thread has sealed, oldest first.
struct ResidentPages {
  /// Guards the list. The thread also holds it while it reads any page's `buffer_`.
  std::mutex mutex;
  Page* oldest = nullptr;
  Page* newest = nullptr;

  void insert(Page& page, Page* older, Page* newer) {
    page.older_ = older;
    page.newer_ = newer;
    (older != nullptr ? older->newer_ : oldest) = &page;
    (newer != nullptr ? newer->older_ : newest) = &page;
    page.is_listed_ = true;
  }
  /// Returns whether `page` was in the list.
  bool remove(Page& page) {
    if (!std::exchange(page.is_listed_, false)) return false;
    (page.older_ != nullptr ? page.older_->newer_ : oldest) = page.newer_;
    (page.newer_ != nullptr ? page.newer_->older_ : newest) = page.older_;
    return true;
  }
};

namespace {

/// Trivially destructible, because pages may be released during exit.
constinit ThreadShards<ResidentPages> resident_pages;
static_assert(std::is_trivially_destructible_v<decltype(resident_pages)>);

/// Orders the pages of different threads by age. Only large pages advance it, so that it is rarely written.
alignas(128) std::atomic<std::uint64_t> current_epoch = 0;
constexpr std::uint64_t min_epoch_bytes = 256 << 10;

thread_local std::uint64_t thread_spilled_bytes = 0;

}  // namespace

std::uint64_t MemoryManager::get_thread_spilled_bytes() { return thread_spilled_bytes; }

std::shared_ptr<Page> Page::seal(Buffer buffer, std::uint64_t size_bytes) {
  ResidentPages& list = resident_pages.get_local();
  auto page = std::make_shared<Page>(ConstructorKey(), std::move(buffer), size_bytes, list);
  const std::lock_guard lock(list.mutex);
  list.insert(*page, list.newest, nullptr);
  return page;
}

Page::Page(ConstructorKey, Buffer buffer, std::uint64_t size_bytes, ResidentPages& list)
    : buffer_(std::move(buffer)),
      size_bytes_(size_bytes),
      epoch_(size_bytes >= min_epoch_bytes ? current_epoch++ : current_epoch.load()),
      list_(list) {}

Page::~Page() {
  if (is_on_disk_) {
    MemoryManager::get_instance().get_spill_file().release(file_offset_, size_bytes_);
    return;
  }
  const std::lock_guard lock(list_.mutex);
  list_.remove(*this);
}

std::shared_ptr<Page> Page::find_oldest_unpinned() {
  std::shared_ptr<Page> result;
  for (ResidentPages& list : resident_pages.get_all()) {
    std::shared_ptr<Page> candidate;  // may hold a last reference, so it must outlive the lock
    const std::lock_guard lock(list.mutex);
    for (Page* page = list.oldest; page != nullptr && !candidate; page = page->newer_) {
      if (result && page->epoch_ >= result->epoch_) break;
      if (page->buffer_.use_count() <= 1) candidate = page->weak_from_this().lock();
    }
    if (candidate) result.swap(candidate);
  }
  return result;
}

void Page::spill() {
  if (const std::lock_guard lock(list_.mutex); !list_.remove(*this)) return;
  try {
    file_offset_ = MemoryManager::get_instance().get_spill_file().write(buffer_.get(), size_bytes_);
  } catch (...) {
    const std::lock_guard lock(list_.mutex);
    list_.insert(*this, nullptr, list_.oldest);
    throw;
  }
  thread_spilled_bytes += size_bytes_;
  is_on_disk_ = true;
  // Waits for each call of `pin` that has not seen `is_on_disk_`.
  for (ResidentPages& list : resident_pages.get_all()) const std::lock_guard lock(list.mutex);
  buffer_.reset();
}

std::shared_ptr<const char> Page::pin(std::uint64_t offset, std::uint64_t size_bytes) const {
  if (const std::lock_guard lock(resident_pages.get_local().mutex); !is_on_disk_)
    return {buffer_, buffer_.get() + offset};
  const Buffer copy = allocate_buffer(size_bytes);
  MemoryManager::get_instance().get_spill_file().read(file_offset_ + offset, copy.get(), size_bytes);
  return {copy, copy.get()};
}

}  // namespace rekindle::detail
