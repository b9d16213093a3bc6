#pragma once

#include <rekindle/detail/memory/block.hpp>

/// Counts the bytes in use, and reuses large buffers, because fresh memory costs more to touch than to fill.
namespace rekindle::detail::buffer_pool {

/// These ignore the budget.
Buffer allocate(std::size_t size_bytes);
char* allocate_raw(std::size_t size_bytes);
void free_raw(char* data, std::size_t size_bytes);

/// Each other thread's share may be out of date by up to 1/4096 of the limit, and at most by 1 MB.
std::uint64_t get_used_bytes();
/// Unused buffers are kept only while they and those in use stay below this.
void set_limit(std::uint64_t limit_bytes);
/// Unmaps all unused buffers.
void trim();
/// The large buffer that contains `address` is unmapped when it is released, instead of being kept for reuse.
void unmap_on_release(const char* address);

}  // namespace rekindle::detail::buffer_pool
