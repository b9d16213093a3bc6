#pragma once

#include <optional>
#include <rekindle/detail/serialization/archive.hpp>
#include <rekindle/detail/serialization/eigen.hpp>
#include <rekindle/detail/serialization/reflect.hpp>
#include <rekindle/detail/serialization/unordered.hpp>

namespace rekindle::detail {

/// The structure of a record type. Encoding, hashing and ordering all dispatch on it.
enum class Shape { scalar, text, vector, array, tuple, optional, cereal, fields, opaque, unsupported };

template <class T>
inline constexpr bool is_array = std::is_bounded_array_v<T>;
template <class T, std::size_t N>
inline constexpr bool is_array<std::array<T, N>> = true;

template <class T>
using Element = std::ranges::range_value_t<T>;

/// Specialised for classes whose bytes are their value although the compiler cannot prove it.
template <class T>
inline constexpr bool is_opaque = Complex<T> || PackedEigenValue<T>;

template <class T>
consteval Shape classify_type() {
  // clang-format off
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) return Shape::scalar;
  else if constexpr (std::is_same_v<T, std::string>) return Shape::text;
  else if constexpr (is_instance<T, std::vector>) return Shape::vector;
  else if constexpr (is_array<T>) return Shape::array;
  else if constexpr (TupleLike<T>) return Shape::tuple;
  else if constexpr (is_instance<T, std::optional>) return Shape::optional;
  else if constexpr (is_opaque<T>) return Shape::opaque;
  else if constexpr (!std::is_class_v<T> || !std::is_default_constructible_v<T>) return Shape::unsupported;
  else if constexpr (cereal::traits::is_output_serializable<T, OutputArchive>::value) return Shape::cereal;
  else if constexpr (PlainStruct<T>) return Shape::fields;
  else if constexpr (PointerFree<T> && std::has_unique_object_representations_v<T>) return Shape::opaque;
  else return Shape::unsupported;
  // clang-format on
}

template <class T>
inline constexpr Shape shape = classify_type<T>();

/// Flat types are stored as arrays, copied by `memcpy` and read in place. They have no padding between members, which
/// would make checksums nondeterministic. Flatness determines the encoding, so it must not depend on compiler options.
template <class T>
consteval bool is_flat() {
  if constexpr (alignof(T) > alignof(std::max_align_t) || !std::is_trivially_destructible_v<T> ||
                VectorizableEigenValue<T>) {
    return false;
  } else if constexpr (shape<T> == Shape::scalar || shape<T> == Shape::opaque) {
    return value_bytes<T> == sizeof(T);
  } else if constexpr (shape<T> == Shape::array) {
    return is_flat<Element<T>>() && sizeof(T) >= sizeof(Element<T>);
  } else if constexpr (shape<T> == Shape::fields || is_instance<T, std::pair>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (is_flat<Field<T, I>>() && ...) && (sizeof(Field<T, I>) + ... + 0) == sizeof(T);
    }(FieldIndices<T>{});
  } else {
    return false;
  }
}

template <class T>
concept Flat = is_flat<T>();
template <class T>
concept FlatVector = shape<T> == Shape::vector && Flat<Element<T>> && !std::is_same_v<Element<T>, bool>;

/// Whether T is flat and contains a `std::complex<long double>`, the only flat type with padding inside it.
template <class T>
consteval bool has_flat_padding() {
  if constexpr (!Flat<T> || shape<T> == Shape::scalar) {
    return false;
  } else if constexpr (Complex<T>) {
    return value_bytes<typename T::value_type> < sizeof(typename T::value_type);
  } else if constexpr (shape<T> == Shape::array) {
    return has_flat_padding<Element<T>>();
  } else if constexpr (shape<T> == Shape::opaque) {
    return false;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (has_flat_padding<Field<T, I>>() || ...);
    }(FieldIndices<T>{});
  }
}

/// Zeroes the padding in `count` values of type T at `bytes`. Does nothing unless `has_flat_padding<T>()`.
template <class T>
void clear_flat_padding([[maybe_unused]] char* bytes, [[maybe_unused]] std::size_t count) {
  if constexpr (!has_flat_padding<T>()) {
    return;
  } else if constexpr (shape<T> == Shape::array) {
    clear_flat_padding<Element<T>>(bytes, count * (sizeof(T) / sizeof(Element<T>)));
  } else if constexpr (shape<T> == Shape::opaque) {
    for (std::size_t index = 0; index < count; ++index) clear_padding<T>(bytes + index * sizeof(T));
  } else {
    const auto clear_fields = [&]<std::size_t... I>(std::index_sequence<I...>) {
      (clear_flat_padding<Field<T, I>>(std::exchange(bytes, bytes + sizeof(Field<T, I>)), 1), ...);
    };
    for (std::size_t index = 0; index < count; ++index) clear_fields(FieldIndices<T>{});
  }
}

}  // namespace rekindle::detail
