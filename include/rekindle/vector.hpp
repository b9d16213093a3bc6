#pragma once

#include <cstddef>
#include <vector>

namespace rekindle {
namespace detail {

/// Counts against the budget, as `allocate_buffer` does.
void* allocate_counted(std::size_t size_bytes);
void free_counted(void* data, std::size_t size_bytes) noexcept;
/// Requests transparent huge pages for memory from another allocator that has not been touched yet.
void prefer_huge_pages(void* data, std::size_t size_bytes);

}  // namespace detail

/// An allocator of working memory that counts against the worker's budget. Large blocks are reused and backed by huge
/// pages, which makes them several times cheaper to fill than those of `std::allocator`.
template <class T>
struct Allocator {
  using value_type = T;  ///< the element type

  /// The allocator is stateless.
  Allocator() = default;
  /// Rebinds from another element type.
  template <class U>
  Allocator(const Allocator<U>&) {}

  /// Returns storage for `count` elements. May spill pages to disk.
  T* allocate(std::size_t count) {
    if constexpr (alignof(T) > alignof(std::max_align_t)) return std::allocator<T>().allocate(count);
    return static_cast<T*>(detail::allocate_counted(count * sizeof(T)));
  }
  /// Frees the result of `allocate(count)`.
  void deallocate(T* data, std::size_t count) noexcept {
    if constexpr (alignof(T) > alignof(std::max_align_t)) return std::allocator<T>().deallocate(data, count);
    detail::free_counted(data, count * sizeof(T));
  }
  /// All instances are interchangeable.
  bool operator==(const Allocator&) const = default;
};

/// A vector that counts against the budget, for a function's large temporary arrays. Emit one as a `Span`.
template <class T>
using Vector = std::vector<T, Allocator<T>>;

}  // namespace rekindle
