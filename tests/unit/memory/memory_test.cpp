#include <gtest/gtest.h>

#include <thread>

#include "memory/buffer_pool.hpp"
#include "memory/memory_manager.hpp"

namespace rekindle::detail {
namespace {

class Memory : public ::testing::Test {
 protected:
  static constexpr std::uint64_t budget_bytes = 1 << 30;

  void SetUp() override {
    MemoryManager::get_instance().configure(budget_bytes, ::testing::TempDir(), [] { return false; });
  }
  static std::shared_ptr<Page> make_page(std::size_t size_bytes, char value) {
    Buffer buffer = allocate_buffer(size_bytes);
    std::memset(buffer.get(), value, size_bytes);
    return Page::seal(std::move(buffer), size_bytes);
  }
};

TEST_F(Memory, UsageDoesNotDriftWhenOtherThreadsFreeBuffers) {
  constexpr int thread_count = 300;
  constexpr std::size_t buffer_bytes = 20'000;
  const std::uint64_t initial_bytes = buffer_pool::get_used_bytes();
  std::vector<Buffer> buffers(thread_count);
  for (Buffer& buffer : buffers) std::jthread([&] { buffer = allocate_buffer(buffer_bytes); }).join();
  buffer_pool::set_limit(budget_bytes);  // publishes the usage of all threads
  EXPECT_GE(buffer_pool::get_used_bytes() - initial_bytes, thread_count * buffer_bytes);
  buffers.clear();
  EXPECT_EQ(buffer_pool::get_used_bytes(), initial_bytes);
}

TEST_F(Memory, SmallBuffersAreAligned) {
  for (std::size_t size_bytes = 0; size_bytes < 100; ++size_bytes)
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(allocate_buffer(size_bytes).get()) % alignof(std::max_align_t), 0);
}

TEST_F(Memory, TheOldestUnpinnedPageOfAnyThreadIsSpilledFirst) {
  std::vector<std::shared_ptr<Page>> pages(4);
  for (auto& page : pages) std::jthread([&] { page = make_page(1 << 20, 'x'); }).join();
  const auto pinned = pages[0]->pin(0, 1);
  for (std::size_t i = 1; i < pages.size(); ++i) {
    ASSERT_EQ(Page::find_oldest_unpinned(), pages[i]);
    pages[i]->spill();
  }
  EXPECT_EQ(Page::find_oldest_unpinned(), nullptr);
}

TEST_F(Memory, PagesKeepTheirBytesWhileAnotherThreadSpillsThem) {
  const std::jthread spiller([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (const auto page = Page::find_oldest_unpinned()) page->spill();
    }
  });
  std::vector<std::shared_ptr<Page>> pages;
  for (int i = 0; i < 2000; ++i) {
    pages.push_back(make_page(100, static_cast<char>(i)));
    for (int j = std::max(0, i - 3); j <= i; ++j) ASSERT_EQ(*pages[j]->pin(99, 1), static_cast<char>(j));
    if (i >= 3) pages[i - 3].reset();
  }
}

}  // namespace
}  // namespace rekindle::detail
