#pragma once

#include <algorithm>
#include <cstdint>
#include <rekindle/detail/serialization/archive.hpp>
#include <unordered_map>
#include <unordered_set>
#include <vector>

/// Serialisation of the standard unordered containers that preserves iteration order, bucket count and maximum load
/// factor. The layout is the size with `bucket_count_flag` set, the bucket count, the load factor and the elements.
/// Format version 1 has Cereal's layout, which is only the size and the elements.
namespace rekindle::detail {

inline constexpr std::uint64_t bucket_count_flag = std::uint64_t{1} << 63;

template <class T>
concept UnorderedContainer = is_instance<T, std::unordered_map> || is_instance<T, std::unordered_multimap> ||
                             is_instance<T, std::unordered_set> || is_instance<T, std::unordered_multiset>;

/// An element with a mutable key: a tuple of the key and, for a map, the mapped value.
template <class Container>
struct MutableElement : std::type_identity<std::tuple<typename Container::key_type>> {};
template <class Container>
  requires requires { typename Container::mapped_type; }
struct MutableElement<Container>
    : std::type_identity<std::tuple<typename Container::key_type, typename Container::mapped_type>> {};

// The archive is a template parameter so that Cereal's templates are instantiated only if these functions are.
template <class Container>
void save_unordered(std::same_as<OutputArchive> auto& archive, const Container& container) {
  const std::uint64_t size = container.size();
  if (archive.get_layout() == ArchiveLayout::canonical) {
    std::vector<std::string> elements;
    elements.reserve(size);
    for (const auto& element : container) elements.push_back(to_canonical_bytes(element));
    archive.write_sorted(elements);
    return;
  }
  if (archive.get_layout() == ArchiveLayout::format_1) {
    archive(size);
  } else {
    archive(size | bucket_count_flag, std::uint64_t{container.bucket_count()}, container.max_load_factor());
  }
  for (const auto& element : container) archive(element);
}

/// Fills an empty `container`, which must not rehash, so that it iterates in the order of `elements`. libstdc++ links
/// a new key in at the front of its bucket or of the whole list, and an equal key directly after the hint.
template <class Container, class Element>
void insert_in_order(Container& container, std::vector<Element>& elements) {
  const auto is_equal = container.key_eq();
  for (std::size_t end = elements.size(); end > 0;) {
    std::size_t begin = end - 1;
    while (begin > 0 && is_equal(std::get<0>(elements[begin - 1]), std::get<0>(elements[begin]))) --begin;
    auto hint = container.end();
    const auto insert = [&](auto&... parts) { hint = container.emplace_hint(hint, std::move(parts)...); };
    for (std::size_t index = begin; index < end; ++index) std::apply(insert, elements[index]);
    end = begin;
  }
}

template <class Container>
void load_unordered(std::same_as<InputArchive> auto& archive, Container& container) {
  std::uint64_t flagged_size = 0;
  archive(flagged_size);
  const std::uint64_t size = flagged_size & ~bucket_count_flag;
  std::uint64_t bucket_count = size + 1;
  float max_load_factor = 1;
  if (flagged_size != size) archive(bucket_count, max_load_factor);
  std::vector<typename MutableElement<Container>::type> elements(size);
  for (auto& element : elements) std::apply([&](auto&... parts) { archive(parts...); }, element);

  // A container exceeds its maximum load factor from when that is lowered until the next insertion.
  const double capacity = static_cast<double>(bucket_count) * max_load_factor;
  const bool is_overloaded = capacity < static_cast<double>(std::max<std::uint64_t>(size, 1));
  Container restored(0, container.hash_function(), container.key_eq(), container.get_allocator());
  restored.max_load_factor(is_overloaded ? 2 * static_cast<float>(size + 8) : max_load_factor);
  if (restored.bucket_count() != bucket_count) restored.rehash(bucket_count);
  insert_in_order(restored, elements);
  if (is_overloaded) restored.max_load_factor(max_load_factor);
  container = std::move(restored);
}

// Each overload names its container and its archive, so that it is more specialised than Cereal's.
template <class K, class V, class Hash, class Equal, class Alloc>
void save(OutputArchive& archive, const std::unordered_map<K, V, Hash, Equal, Alloc>& container) {
  save_unordered(archive, container);
}
template <class K, class V, class Hash, class Equal, class Alloc>
void load(InputArchive& archive, std::unordered_map<K, V, Hash, Equal, Alloc>& container) {
  load_unordered(archive, container);
}

template <class K, class V, class Hash, class Equal, class Alloc>
void save(OutputArchive& archive, const std::unordered_multimap<K, V, Hash, Equal, Alloc>& container) {
  save_unordered(archive, container);
}
template <class K, class V, class Hash, class Equal, class Alloc>
void load(InputArchive& archive, std::unordered_multimap<K, V, Hash, Equal, Alloc>& container) {
  load_unordered(archive, container);
}

template <class K, class Hash, class Equal, class Alloc>
void save(OutputArchive& archive, const std::unordered_set<K, Hash, Equal, Alloc>& container) {
  save_unordered(archive, container);
}
template <class K, class Hash, class Equal, class Alloc>
void load(InputArchive& archive, std::unordered_set<K, Hash, Equal, Alloc>& container) {
  load_unordered(archive, container);
}

template <class K, class Hash, class Equal, class Alloc>
void save(OutputArchive& archive, const std::unordered_multiset<K, Hash, Equal, Alloc>& container) {
  save_unordered(archive, container);
}
template <class K, class Hash, class Equal, class Alloc>
void load(InputArchive& archive, std::unordered_multiset<K, Hash, Equal, Alloc>& container) {
  load_unordered(archive, container);
}

}  // namespace rekindle::detail
