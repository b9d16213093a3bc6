#pragma once

#include <rekindle/detail/serialization/keys.hpp>

/// Which partitionings in a checkpoint of format version 1 are valid. That version used only 64 bits of a wider
/// scalar, and hashed the serialised bytes of a Cereal class without canonicalising them.
namespace rekindle::detail {

/// Whether every value of T serialises to its canonical bytes. The members of a user's class cannot be inspected.
template <class T>
consteval bool has_only_canonical_bytes() {
  if constexpr (TupleLike<T>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (has_only_canonical_bytes<Field<T, I>>() && ...);
    }(FieldIndices<T>{});
  } else if constexpr (Sequence<T> || OrderedContainer<T>) {
    return has_only_canonical_bytes<Element<T>>();
  } else if constexpr (shape<T> == Shape::optional) {
    return has_only_canonical_bytes<typename T::value_type>();
  } else {
    return std::is_integral_v<T> || std::is_enum_v<T> || shape<T> == Shape::text;
  }
}

/// `Enclosing` lists the structs that contain K, and ends the recursion for a tree.
template <class K, class... Enclosing>
consteval bool is_key_as_in_format_1() {
  if constexpr ((std::is_same_v<K, Enclosing> || ...) || (SelfHashing<K> && SelfOrdering<K>)) {
    return true;
  } else if constexpr (Composite<K>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (is_key_as_in_format_1<Field<K, I>, K, Enclosing...>() && ...);
    }(FieldIndices<K>{});
  } else if constexpr (Sequence<K>) {
    return is_key_as_in_format_1<Element<K>, Enclosing...>();
  } else if constexpr (shape<K> == Shape::optional || Complex<K>) {
    return is_key_as_in_format_1<typename K::value_type, Enclosing...>();
  } else if constexpr (shape<K> == Shape::cereal) {
    return SelfHashing<K> || has_only_canonical_bytes<K>();
  } else {
    return !WideScalar<K>;
  }
}

/// False if a key of `Record` may belong to another partition than in format version 1.
template <class Record>
inline constexpr bool is_partitioned_as_in_format_1 = true;
template <class K, class V>
inline constexpr bool is_partitioned_as_in_format_1<std::pair<K, V>> = is_key_as_in_format_1<K>();

}  // namespace rekindle::detail
