#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rekindle::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

template <class T>
concept TupleLike = is_instance<T, std::pair> || is_instance<T, std::tuple>;

/// `std::bit_cast` into a type is a constant expression only if the type holds no pointer or reference.
template <class T>
concept PointerFree =
    std::is_trivially_copyable_v<T> && (std::is_empty_v<T> || requires {
      typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(std::array<unsigned char, sizeof(T)>{})), true)>;
    });

template <class T>
struct AnyBase {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>)
  operator Base() const;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of identifiers
#define RK_LIST_1(f) f(1)
#define RK_LIST_2(f) RK_LIST_1(f), f(2)
#define RK_LIST_3(f) RK_LIST_2(f), f(3)
#define RK_LIST_4(f) RK_LIST_3(f), f(4)
#define RK_LIST_5(f) RK_LIST_4(f), f(5)
#define RK_LIST_6(f) RK_LIST_5(f), f(6)
#define RK_LIST_7(f) RK_LIST_6(f), f(7)
#define RK_LIST_8(f) RK_LIST_7(f), f(8)
#define RK_LIST_9(f) RK_LIST_8(f), f(9)
#define RK_LIST_10(f) RK_LIST_9(f), f(10)
#define RK_LIST_11(f) RK_LIST_10(f), f(11)
#define RK_LIST_12(f) RK_LIST_11(f), f(12)
#define RK_LIST_13(f) RK_LIST_12(f), f(13)
#define RK_LIST_14(f) RK_LIST_13(f), f(14)
#define RK_LIST_15(f) RK_LIST_14(f), f(15)
#define RK_LIST_16(f) RK_LIST_15(f), f(16)
#define RK_LIST_17(f) RK_LIST_16(f), f(17)
#define RK_LIST_18(f) RK_LIST_17(f), f(18)
#define RK_LIST_19(f) RK_LIST_18(f), f(19)
#define RK_LIST_20(f) RK_LIST_19(f), f(20)
#define RK_LIST_21(f) RK_LIST_20(f), f(21)
#define RK_LIST_22(f) RK_LIST_21(f), f(22)
#define RK_LIST_23(f) RK_LIST_22(f), f(23)
#define RK_LIST_24(f) RK_LIST_23(f), f(24)
#define RK_LIST_25(f) RK_LIST_24(f), f(25)
#define RK_BRACES(i) \
  {                  \
  }
#define RK_FIELD(i) field##i
// Each `{}` initialises exactly one member, C arrays included, so the longest list that compiles counts the members.
#define RK_COUNT(count, more) else if constexpr (!requires { T{RK_LIST_##more(RK_BRACES)}; }) return count;
#define RK_VISIT(count)                         \
  else if constexpr (field_count<T> == count) { \
    auto& [RK_LIST_##count(RK_FIELD)] = value;  \
    return visitor(RK_LIST_##count(RK_FIELD));  \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// A struct that `visit_fields` can decompose: up to 24 public members and no base class.
template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> && std::is_default_constructible_v<T> &&
                      !requires { T{AnyBase<T>{}}; } && !requires { T{RK_LIST_25(RK_BRACES)}; };

template <class T>
consteval std::size_t count_fields() {
  // clang-format off
  if constexpr (std::is_empty_v<T>) return 0;
  RK_COUNT(1, 2) RK_COUNT(2, 3) RK_COUNT(3, 4) RK_COUNT(4, 5) RK_COUNT(5, 6) RK_COUNT(6, 7)
  RK_COUNT(7, 8) RK_COUNT(8, 9) RK_COUNT(9, 10) RK_COUNT(10, 11) RK_COUNT(11, 12) RK_COUNT(12, 13)
  RK_COUNT(13, 14) RK_COUNT(14, 15) RK_COUNT(15, 16) RK_COUNT(16, 17) RK_COUNT(17, 18) RK_COUNT(18, 19)
  RK_COUNT(19, 20) RK_COUNT(20, 21) RK_COUNT(21, 22) RK_COUNT(22, 23) RK_COUNT(23, 24) RK_COUNT(24, 25)
  // clang-format on
}

template <class T>
inline constexpr std::size_t field_count = count_fields<T>();

/// Calls `visitor` with all members of a plain struct. Much cheaper to compile than `tie_fields`, as it needs no tuple.
template <class Value, class Visitor>
constexpr auto visit_fields([[maybe_unused]] Value& value, Visitor visitor) {
  using T = std::remove_const_t<Value>;
  // clang-format off
  if constexpr (field_count<T> == 0) return visitor();
  RK_VISIT(1) RK_VISIT(2) RK_VISIT(3) RK_VISIT(4) RK_VISIT(5) RK_VISIT(6) RK_VISIT(7) RK_VISIT(8)
  RK_VISIT(9) RK_VISIT(10) RK_VISIT(11) RK_VISIT(12) RK_VISIT(13) RK_VISIT(14) RK_VISIT(15) RK_VISIT(16)
  RK_VISIT(17) RK_VISIT(18) RK_VISIT(19) RK_VISIT(20) RK_VISIT(21) RK_VISIT(22) RK_VISIT(23) RK_VISIT(24)
  // clang-format on
}

#undef RK_VISIT
#undef RK_COUNT
#undef RK_FIELD
#undef RK_BRACES

/// An argument for `std::get` and `std::apply`: a tuple of references to the members of a plain struct, or a reference
/// to `value` if that is a pair or tuple.
template <class Value>
constexpr decltype(auto) tie_fields(Value& value) {
  if constexpr (TupleLike<std::remove_const_t<Value>>) {
    return (value);
  } else {
    return visit_fields(value, [](auto&... fields) { return std::tie(fields...); });
  }
}

struct DeduceFieldTypes {
  template <class... Members>
  constexpr std::type_identity<std::tuple<Members...>> operator()(Members&...) const {
    return {};
  }
};

/// A pair or tuple with the member types of T. It serves as a type list and is not instantiated.
template <class T>
struct FieldTypes : decltype(visit_fields(std::declval<T&>(), DeduceFieldTypes{})){};
template <TupleLike T>
struct FieldTypes<T> : std::type_identity<T> {};

template <class T, std::size_t I>
using Field = std::remove_cvref_t<std::tuple_element_t<I, typename FieldTypes<T>::type>>;
template <class T>
using FieldIndices = std::make_index_sequence<std::tuple_size_v<typename FieldTypes<T>::type>>;

}  // namespace rekindle::detail
