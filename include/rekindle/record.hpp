#pragma once

#include <rekindle/detail/serialization/view_traits.hpp>
#include <rekindle/views.hpp>

namespace rekindle {

/// The type in which a function receives a record of type T. A `std::string` is a `Text`, and a `std::vector` of
/// numbers, or of structs of numbers without padding, is a `Span`. Pairs, tuples and optionals are mapped member by
/// member. For any other type, including a struct that holds strings, `View<T>` is T.
///
/// For example, `View<std::pair<std::string, std::vector<double>>>` is `std::pair<Text, Span<double>>`.
/// A view refers to the engine's buffers and is valid until the function returns.
template <class T>
using View = typename detail::ViewOf<T, Text, Span>::type;

/// The record type that stores a value of type X, such as the result of a function: the inverse of `View`.
/// `std::string_view` and `const char*` also map to `std::string`, and `std::span` to `std::vector`.
template <class X>
using Owned = typename detail::OwnedOf<std::decay_t<X>>::type;

/// Converts `value` to the record type T, copying the strings and vectors that it only views. Use it to keep a record
/// after the function that received it has returned, as in `own<std::string>(text)`. An rvalue of type T is moved.
template <class T, class X>
T own(X&& value) {
  using detail::Shape;
  constexpr Shape shape = detail::shape<T>;
  if constexpr (std::is_same_v<T, std::remove_cvref_t<X>>) {
    return std::forward<X>(value);
  } else if constexpr (shape == Shape::tuple) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      // NOLINTNEXTLINE(bugprone-use-after-move): each member is forwarded once
      return T(own<std::tuple_element_t<I, T>>(std::get<I>(std::forward<X>(value)))...);
    }(detail::FieldIndices<T>{});
  } else if constexpr (shape == Shape::optional && detail::is_instance<std::remove_cvref_t<X>, std::optional>) {
    return value ? T(own<typename T::value_type>(*std::forward<X>(value))) : T();
  } else if constexpr (shape == Shape::vector) {
    return T(value.begin(), value.end());
  } else {
    return static_cast<T>(std::forward<X>(value));
  }
}

}  // namespace rekindle
