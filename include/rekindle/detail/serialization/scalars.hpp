#pragma once

#include <array>
#include <concepts>
#include <cstring>
#include <limits>
#include <rekindle/detail/serialization/reflect.hpp>

/// The bits of an object that are not part of its value: padding, a NaN's payload and, in a key, the sign of zero.
namespace rekindle::detail {

__extension__ using Wide = unsigned __int128;

/// `std::complex`, recognised by its interface because <complex> is slow to compile.
template <class T>
concept Complex =
    sizeof(T) == 2 * sizeof(typename T::value_type) && std::is_trivially_copyable_v<T> && requires(const T& value) {
      value.imag();
      { proj(value) } -> std::same_as<T>;
    };

/// The x87 `long double` fills 10 of its 16 bytes.
template <class T>
inline constexpr std::size_t value_bytes = sizeof(T);
template <>
inline constexpr std::size_t value_bytes<long double> =
    std::numeric_limits<long double>::digits == 64 ? 10 : sizeof(long double);

/// Unlike `std::isnan`, accepts `__float128`.
template <class T>
constexpr bool is_nan(T value) {
  return __builtin_isnan(value);
}

/// The representative of all scalars that are equal to `value` as keys.
template <class T>
T canonicalize(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (is_nan(value)) return static_cast<T>(std::numeric_limits<double>::quiet_NaN());
    if (value == 0) return T{};
  }
  return value;
}

/// Zeroes the padding of the T at `bytes`, which may be unaligned. Only GCC can locate the padding of a class.
template <class T>
void clear_padding([[maybe_unused]] char* bytes) {
  if constexpr (value_bytes<T> < sizeof(T)) {
    std::memset(bytes + value_bytes<T>, 0, sizeof(T) - value_bytes<T>);
  } else if constexpr (Complex<T>) {
    clear_padding<typename T::value_type>(bytes);
    clear_padding<typename T::value_type>(bytes + sizeof(T) / 2);
  } else if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T>) {
#if __has_builtin(__builtin_clear_padding)
    alignas(T) std::array<char, sizeof(T)> aligned;
    std::memcpy(aligned.data(), bytes, sizeof(T));
    __builtin_clear_padding(reinterpret_cast<T*>(aligned.data()));
    std::memcpy(bytes, aligned.data(), sizeof(T));
#endif
  }
}

/// Applies `canonicalize` to the floating-point or complex T at `bytes`, which may be unaligned.
template <class T>
void canonicalize_bytes([[maybe_unused]] char* bytes) {
  if constexpr (std::is_floating_point_v<T>) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    value = canonicalize(value);
    std::memcpy(bytes, &value, value_bytes<T>);
  } else if constexpr (Complex<T>) {
    canonicalize_bytes<typename T::value_type>(bytes);
    canonicalize_bytes<typename T::value_type>(bytes + sizeof(T) / 2);
  }
}

}  // namespace rekindle::detail
