#pragma once

#include <rekindle/detail/serialization/shape.hpp>
#include <rekindle/hdf5_types.hpp>
#include <string>

/// Describes plain C++ types at run time, so that one compiled reader and writer serves them all.
namespace rekindle::detail {

template <class T>
inline constexpr T default_instance{};

template <class T>
struct MemberAddress {
  const T* address;
};

/// The signature includes the template argument, so its last identifier is the name of the member.
template <auto Address>
const char* get_signature_with_argument() {
  return __PRETTY_FUNCTION__;
}

/// The last identifier in `signature`.
std::string get_last_identifier(std::string_view signature);

template <class T, std::size_t I>
std::string get_member_name() {
  if constexpr (is_instance<T, std::pair>) {
    return I == 0 ? "first" : "second";
  } else if constexpr (is_instance<T, std::tuple>) {
    return "f" + std::to_string(I);
  } else {
    return get_last_identifier(
        get_signature_with_argument<MemberAddress<Field<T, I>>{&std::get<I>(tie_fields(default_instance<T>))}>());
  }
}

template <class T>
ValueLayout make_layout();

template <class T, std::size_t... I>
ValueLayout make_record_layout(std::index_sequence<I...>) {
  ValueLayout record{.kind = ValueLayout::Kind::record, .item_bytes = sizeof(T)};
  const T value{};
  const auto add = [&](ValueLayout member, std::string name, const void* address) {
    member.name = std::move(name);
    member.offset = static_cast<const char*>(address) - reinterpret_cast<const char*>(&value);
    record.members.push_back(std::move(member));
  };
  (add(make_layout<Field<T, I>>(), get_member_name<T, I>(), &std::get<I>(tie_fields(value))), ...);
  return record;
}

template <class T>
ValueLayout make_layout() {
  using Kind = ValueLayout::Kind;
  if constexpr (std::is_enum_v<T>) {
    return make_layout<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return {.kind = Kind::boolean, .item_bytes = 1};
  } else if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
    constexpr Kind integer = std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
    return {.kind = std::is_integral_v<T> ? integer : Kind::floating, .item_bytes = sizeof(T)};
  } else if constexpr (is_array<T>) {
    if constexpr (std::is_same_v<Element<T>, char>) return {.kind = Kind::fixed_text, .item_bytes = sizeof(T)};
    ValueLayout array = make_layout<Element<T>>();
    array.shape.insert(array.shape.begin(), sizeof(T) / sizeof(Element<T>));
    return array;
  } else if constexpr (Complex<T>) {  // the convention of h5py
    ValueLayout pair = make_layout<std::pair<typename T::value_type, typename T::value_type>>();
    pair.members[0].name = "r";
    pair.members[1].name = "i";
    return pair;
  } else {
    static_assert((TupleLike<T> || PlainStruct<T>) && std::is_trivially_destructible_v<T>,
                  "rekindle: an HDF5 record is a number, or an array, pair, tuple or plain struct of such records. "
                  "Keep text in a `char name[N]` member");
    return make_record_layout<T>(FieldIndices<T>{});
  }
}

}  // namespace rekindle::detail
