#pragma once

#include <atomic>
#include <rekindle/detail/memory/block.hpp>

namespace rekindle::detail {

inline constexpr std::size_t max_page_bytes = 4 << 20;
/// A spilled slice is read whole, so this bounds what a reader holds. Only a single record exceeds either limit.
inline constexpr std::size_t max_slice_bytes = 256 << 10;

struct ResidentPages;

/// Immutable bytes, in RAM until they are spilled and on disk from then on. Thread-safe.
class Page : public std::enable_shared_from_this<Page> {
  /// Restricts the constructor, which `std::make_shared` needs to be public.
  struct ConstructorKey {
    explicit ConstructorKey() = default;
  };

 public:
  /// Only the first `size_bytes` of the buffer matter.
  static std::shared_ptr<Page> seal(Buffer buffer, std::uint64_t size_bytes);
  /// Null if all resident pages are being read, so that spilling would free nothing.
  static std::shared_ptr<Page> find_oldest_unpinned();

  Page(ConstructorKey, Buffer buffer, std::uint64_t size_bytes, ResidentPages& list);
  Page(const Page&) = delete;
  ~Page();

  std::shared_ptr<const char> pin(std::uint64_t offset, std::uint64_t size_bytes) const;
  /// Does nothing if the page is on disk already.
  void spill();

 private:
  friend struct ResidentPages;

  Buffer buffer_;
  const std::uint64_t size_bytes_;
  const std::uint64_t epoch_;
  std::uint64_t file_offset_ = 0;
  std::atomic<bool> is_on_disk_ = false;
  // The mutex of `list_` guards these three.
  bool is_listed_ = false;
  Page* older_ = nullptr;
  Page* newer_ = nullptr;
  ResidentPages& list_;
};

/// Depends on the records' bytes alone. Never 0.
std::uint64_t checksum(const Block& block);

}  // namespace rekindle::detail
