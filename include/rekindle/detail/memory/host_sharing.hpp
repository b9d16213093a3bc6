#pragma once

#include <memory>
#include <rekindle/detail/serialization/codec.hpp>
#include <span>
#include <vector>

/// Lets the workers of a host hold equal large arrays in the same physical memory.
namespace rekindle::detail {

/// While it exists, part of an array is mapped from the host's shared memory. Its destructor replaces that part with
/// private zeros, and must run before the array is freed.
using SharedMapping = std::shared_ptr<void>;

/// Whether an array of `size_bytes` is large enough to share, and the host has other workers.
bool should_share_on_host(std::size_t size_bytes);
/// Returns the whole pages within `bytes` to the system.
void discard_pages(std::span<char> bytes);
/// Copies `source` to `destination`, whose whole pages become shared with each equal array on the host that has the
/// same offset within a page. Writes to them stay private. Returns null if it made a private copy.
SharedMapping copy_with_sharing(char* destination, std::span<const char> source);

/// Resizes an empty array without making it resident.
template <class Array>
void resize_unpopulated(Array& array, std::size_t length) {
  // glibc gives a block of this size its own mapping, so the array has the same offset within a page in each process.
  constexpr std::size_t min_capacity_bytes = 64 << 20;
  constexpr std::size_t step_length = std::max<std::size_t>(1, (4 << 20) / sizeof(Element<Array>));
  array.reserve(std::max(length, min_capacity_bytes / sizeof(Element<Array>)));
  while (array.size() < length) {
    const std::size_t start = array.size();
    array.resize(std::min(length, start + step_length));
    discard_pages({reinterpret_cast<char*>(array.data() + start), (array.size() - start) * sizeof(Element<Array>)});
  }
}

/// As `unpack`, but shares large strings and flat vectors, also those that are members of structs and tuples.
template <class T>
void unpack_with_sharing(const char*& in, T& value, std::vector<SharedMapping>& mappings) {
  if constexpr ((shape<T> == Shape::fields || shape<T> == Shape::tuple) && !Flat<T>) {
    const auto unpack_members = [&](auto&... members) { (unpack_with_sharing(in, members, mappings), ...); };
    if constexpr (shape<T> == Shape::fields) {
      visit_fields(value, unpack_members);
    } else {
      std::apply(unpack_members, value);
    }
  } else if constexpr (shape<T> == Shape::text || FlatVector<T>) {
    const char* elements = in;
    const std::size_t length = decode_length<1>(elements);
    const std::size_t size_bytes = length * sizeof(Element<T>);
    if (!std::is_same_v<typename T::allocator_type, std::allocator<Element<T>>> || !should_share_on_host(size_bytes))
      return unpack(in, value);
    value.clear();
    resize_unpopulated(value, length);
    mappings.push_back(copy_with_sharing(reinterpret_cast<char*>(value.data()), {elements, size_bytes}));
    in = elements + size_bytes;
  } else {
    unpack(in, value);
  }
}

}  // namespace rekindle::detail
