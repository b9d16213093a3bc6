#pragma once

#include <rekindle/detail/serialization/shape.hpp>
#include <rekindle/views.hpp>

/// The type mappings behind `rekindle::View` and `rekindle::Owned`.
namespace rekindle::detail {

template <class T, class TextType, template <class> class SpanType>
struct ViewOf : std::type_identity<T> {};
template <class TextType, template <class> class SpanType>
struct ViewOf<std::string, TextType, SpanType> : std::type_identity<TextType> {};
template <FlatVector T, class TextType, template <class> class SpanType>
struct ViewOf<T, TextType, SpanType> : std::type_identity<SpanType<Element<T>>> {};
template <template <class...> class Outer, class... Parts, class TextType, template <class> class SpanType>
  requires(TupleLike<Outer<Parts...>> || is_instance<Outer<Parts...>, std::optional>)
struct ViewOf<Outer<Parts...>, TextType, SpanType>
    : std::type_identity<Outer<typename ViewOf<Parts, TextType, SpanType>::type...>> {};

template <class T>
struct OwnedOf : std::type_identity<T> {};
template <class T>
  requires(std::is_same_v<T, Text> || std::is_same_v<T, std::string_view> || std::is_same_v<T, const char*> ||
           std::is_same_v<T, char*>)
struct OwnedOf<T> : std::type_identity<std::string> {};
template <class T>
struct OwnedOf<Span<T>> : std::type_identity<std::vector<T>> {};
template <class T, std::size_t N>
struct OwnedOf<std::span<T, N>> : std::type_identity<std::vector<std::remove_const_t<T>>> {};
template <class T>
struct OwnedOf<std::vector<T>> : std::type_identity<std::vector<typename OwnedOf<T>::type>> {};
template <template <class...> class Outer, class... Parts>
  requires(TupleLike<Outer<Parts...>> || is_instance<Outer<Parts...>, std::optional>)
struct OwnedOf<Outer<Parts...>> : std::type_identity<Outer<typename OwnedOf<std::decay_t<Parts>>::type...>> {};

}  // namespace rekindle::detail
