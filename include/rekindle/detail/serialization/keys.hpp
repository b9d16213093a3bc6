#pragma once

#include <cmath>
#include <memory>
#include <rekindle/detail/serialization/codec.hpp>

/// Hash, equality and order of keys, by value. 0.0 equals -0.0, and all NaNs are equal and sort last.
namespace rekindle::detail {

constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return bits ^ (bits >> 32);
}

constexpr std::uint64_t fold_product(std::uint64_t left, std::uint64_t right) {
  // GCC would pass a single wide product through the stack.
  return left * right ^ static_cast<std::uint64_t>(Wide{left} * right >> 64);
}

inline constexpr std::uint64_t default_seed = 0x9e3779b97f4a7c15;

/// Maps a hash evenly onto [0, count).
constexpr std::uint32_t scale_hash(std::uint64_t hash, std::uint32_t count) {
  return static_cast<std::uint32_t>((Wide{hash} * count) >> 64);
}

std::uint64_t hash_long_bytes(const char* data, std::size_t size, std::uint64_t seed);

/// A string of at most 16 bytes as two zero-padded words. A branch on `size` would be mispredicted, so this reads
/// past the end if the read stays in the same page and therefore cannot fault.
__attribute__((no_sanitize("address", "thread"))) inline std::pair<std::uint64_t, std::uint64_t> load_short_text(
    const char* data, std::size_t size) {
  static constexpr auto masks = [] {
    std::array<char, 32> bytes{};
    std::fill_n(bytes.begin(), 16, ~0);
    return bytes;
  }();
  if (reinterpret_cast<std::uintptr_t>(data) % 4096 > 4096 - 16 || size == 0) [[unlikely]] {
    Wide bytes = 0;
    for (std::size_t i = 0; i < size; ++i) bytes |= Wide{static_cast<unsigned char>(data[i])} << 8 * i;
    return {static_cast<std::uint64_t>(bytes), static_cast<std::uint64_t>(bytes >> 64)};
  }
  asm("" : "+r"(data));  // hides the object's bounds from the optimiser
  struct [[gnu::packed, gnu::may_alias]] Words {
    std::uint64_t first, second;
  };
  const auto* text = reinterpret_cast<const Words*>(data);
  const auto* mask = reinterpret_cast<const Words*>(masks.data() + 16 - size);
  const std::uint64_t first = text->first & mask->first;
  const std::uint64_t second = text->second & mask->second;
  return {first, second};
}

inline std::uint64_t hash_short_text(std::uint64_t first, std::uint64_t second, std::size_t size, std::uint64_t seed) {
  return fold_product(fold_product(first ^ 0xa0761d6478bd642f, second ^ seed ^ 0xe7037ed1a0b428db) + size,
                      0xd6e8feb86659fd93);
}

inline std::uint64_t hash_bytes(const char* data, std::size_t size, std::uint64_t seed) {
  if (size > 16) return hash_long_bytes(data, size, seed);
  const auto [first, second] = load_short_text(data, size);
  return hash_short_text(first, second, size, seed);
}

/// A scalar with more bits than `to_ordered_bits` can hold.
template <class T>
concept WideScalar = shape<T> == Shape::scalar && sizeof(T) > sizeof(std::uint64_t);

// `std::variant`, `std::deque` and `std::list` are recognised by their members, to avoid including their headers.

/// A variant with an alternative for which the standard hash and comparisons mishandle NaN or drop bits.
template <class T>
inline constexpr bool is_numeric_variant = false;
template <template <class...> class Variant, class... Alternatives>
  requires requires { &Variant<Alternatives...>::valueless_by_exception; }
inline constexpr bool is_numeric_variant<Variant<Alternatives...>> =
    ((std::is_floating_point_v<Alternatives> || WideScalar<Alternatives>) || ...);

/// A class whose own hash and comparisons, if it has any, are valid for keys. Those of a smart pointer use its address.
template <class T>
concept CustomizableKey =
    std::is_class_v<T> &&
    (shape<T> == Shape::fields || shape<T> == Shape::cereal || shape<T> == Shape::opaque ||
     shape<T> == Shape::unsupported) &&
    !is_instance<T, std::shared_ptr> && !is_instance<T, std::unique_ptr> && !is_numeric_variant<T>;

/// A user's class that defines key equality through `==` and `std::hash`.
template <class T>
concept SelfHashing = CustomizableKey<T> && requires(const T& key) { std::hash<T>{}(key) + (key == key); };

template <class T>
concept Sequence = shape<T> == Shape::vector || shape<T> == Shape::array;
template <class T>
concept Composite = shape<T> == Shape::tuple || shape<T> == Shape::fields;

/// An unsigned integer with the order of `value`. A `WideScalar` is rounded to a double, so unequal ones may tie.
template <class T>
std::uint64_t to_ordered_bits(T value) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  if constexpr (std::is_enum_v<T>) {
    return to_ordered_bits(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (WideScalar<T>) {
    return to_ordered_bits(static_cast<double>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    if (is_nan(value)) return ~std::uint64_t{0};
    const auto bits = std::bit_cast<std::uint64_t>(value == 0 ? 0.0 : static_cast<double>(value));
    return (bits & sign) != 0 ? ~bits : bits | sign;
  } else {
    return static_cast<std::uint64_t>(value) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

/// The bytes that identify a key whose members cannot be inspected.
template <class T>
std::string to_key_bytes(const T& key) {
  static_assert(
      UnorderedContainer<T> || !requires { typename T::hasher; },
      "rekindle: this unordered container cannot be a key. Use a standard container or a sorted vector");
  if constexpr (shape<T> == Shape::cereal) {
    return to_canonical_bytes(key);
  } else {
    return to_bytes(key);
  }
}

template <class T, class X>
inline std::uint64_t key_hash(const X& key, std::uint64_t seed = default_seed) {
  if constexpr (WideScalar<T>) {
    const T canonical = canonicalize<T>(key);
    Wide bits = 0;
    std::memcpy(&bits, &canonical, value_bytes<T>);
    return mix_bits(static_cast<std::uint64_t>(bits >> 64) + mix_bits(static_cast<std::uint64_t>(bits) + seed));
  } else if constexpr (shape<T> == Shape::scalar) {
    return mix_bits(to_ordered_bits(key) + seed);
  } else if constexpr (shape<T> == Shape::text) {
    return hash_bytes(key.data(), key.size(), seed);
  } else if constexpr (Complex<T>) {
    using Part = typename T::value_type;
    return key_hash<Part>(key.imag(), key_hash<Part>(key.real(), seed));
  } else if constexpr (SelfHashing<T>) {
    return mix_bits(std::hash<T>{}(key) + seed);
  } else if constexpr (EigenValue<T>) {
    for (const auto& item : get_eigen_coefficients(key)) seed = key_hash<typename T::Scalar>(item, seed);
    return mix_bits(seed + 1);
  } else if constexpr (Composite<T>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return ((seed = key_hash<Field<T, I>>(std::get<I>(tie_fields(key)), seed)), ..., seed);
    }(FieldIndices<T>{});
  } else if constexpr (Sequence<T>) {
    for (const auto& item : key) seed = key_hash<Element<T>>(item, seed);
    return mix_bits(seed + 1);
  } else if constexpr (shape<T> == Shape::optional) {
    return key ? key_hash<typename T::value_type>(*key, seed) : mix_bits(~seed);
  } else {
    const std::string bytes = to_key_bytes<T>(key);
    return hash_bytes(bytes.data(), bytes.size(), seed);
  }
}

template <class T, class X, class Y>
inline bool key_equal(const X& left, const Y& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return left == right || (is_nan(left) && is_nan(right));
  } else if constexpr (Complex<T>) {
    using Part = typename T::value_type;
    return key_equal<Part>(left.real(), right.real()) && key_equal<Part>(left.imag(), right.imag());
  } else if constexpr (shape<T> == Shape::scalar || shape<T> == Shape::text || SelfHashing<T>) {
    return left == right;
  } else if constexpr (EigenValue<T>) {
    return get_eigen_matrix(left).rows() == get_eigen_matrix(right).rows() &&
           get_eigen_matrix(left).cols() == get_eigen_matrix(right).cols() &&
           std::ranges::equal(get_eigen_coefficients(left), get_eigen_coefficients(right),
                              [](const auto& a, const auto& b) { return key_equal<typename T::Scalar>(a, b); });
  } else if constexpr (Composite<T>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return (key_equal<Field<T, I>>(std::get<I>(tie_fields(left)), std::get<I>(tie_fields(right))) && ...);
    }(FieldIndices<T>{});
  } else if constexpr (Sequence<T>) {
    return std::equal(std::begin(left), std::end(left), std::begin(right), std::end(right),
                      [](const auto& a, const auto& b) { return key_equal<Element<T>>(a, b); });
  } else if constexpr (shape<T> == Shape::optional) {
    return left && right ? key_equal<typename T::value_type>(*left, *right) : !left && !right;
  } else {
    return to_key_bytes<T>(left) == to_key_bytes<T>(right);
  }
}

template <class T>
inline constexpr bool is_deque_or_list = false;
template <template <class...> class Container, class Item, class Allocator>
inline constexpr bool is_deque_or_list<Container<Item, Allocator>> = requires(Container<Item, Allocator>& container) {
  { container.get_allocator() } -> std::same_as<Allocator>;
  container.pop_front();
  container.pop_back();
};

// The `<` of these standard types is not a strict weak order if they hold a NaN.
template <class T>
concept OrderedContainer = is_instance<T, std::set> || is_instance<T, std::multiset> || is_instance<T, std::map> ||
                           is_instance<T, std::multimap> || is_deque_or_list<T>;
template <class T>
concept FloatingDuration = std::is_floating_point_v<typename T::rep> && requires(const T& key) { key.count(); };
template <class T>
concept FloatingTimePoint = requires(const T& key) {
  { key.time_since_epoch() } -> FloatingDuration;
};

/// A user's class whose `<` defines the order. The coefficient-wise `<` of an Eigen array does not qualify.
template <class T>
concept SelfOrdering = CustomizableKey<T> && !OrderedContainer<T> && !FloatingDuration<T> && !FloatingTimePoint<T> &&
                       requires(const T& key) { static_cast<bool>(key < key); };

/// Negative, zero or positive. Members and elements compare from first to last, text by unsigned bytes.
template <class T, class X, class Y>
inline int key_compare(const X& left, const Y& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return left < right ? -1 : right < left ? 1 : int{is_nan(left)} - int{is_nan(right)};
  } else if constexpr (shape<T> == Shape::scalar || SelfOrdering<T>) {
    return left < right ? -1 : int{right < left};
  } else if constexpr (shape<T> == Shape::text) {
    const int order = std::string_view(left).compare(right);
    return int{order > 0} - int{order < 0};
  } else if constexpr (Composite<T>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      int order = 0;
      ((order = order != 0 ? order
                           : key_compare<Field<T, I>>(std::get<I>(tie_fields(left)), std::get<I>(tie_fields(right)))),
       ...);
      return order;
    }(FieldIndices<T>{});
  } else if constexpr (Sequence<T> || OrderedContainer<T>) {
    auto left_item = std::begin(left);
    auto right_item = std::begin(right);
    for (std::size_t count = std::min(std::size(left), std::size(right)); count > 0; --count) {
      if (const int order = key_compare<Element<T>>(*left_item++, *right_item++)) return order;
    }
    return key_compare<std::size_t>(std::size(left), std::size(right));
  } else if constexpr (shape<T> == Shape::optional) {
    return left && right ? key_compare<typename T::value_type>(*left, *right)
                         : int{left.has_value()} - int{right.has_value()};
  } else if constexpr (EigenValue<T>) {
    const auto& left_matrix = get_eigen_matrix(left);
    const auto& right_matrix = get_eigen_matrix(right);
    if (left_matrix.rows() != right_matrix.rows()) return left_matrix.rows() < right_matrix.rows() ? -1 : 1;
    if (left_matrix.cols() != right_matrix.cols()) return left_matrix.cols() < right_matrix.cols() ? -1 : 1;
    for (std::ptrdiff_t index = 0; index < left_matrix.size(); ++index) {
      if (const int order = key_compare<typename T::Scalar>(left_matrix.data()[index], right_matrix.data()[index]))
        return order;
    }
    return 0;
  } else if constexpr (FloatingDuration<T>) {
    return key_compare<typename T::rep>(left.count(), right.count());
  } else if constexpr (FloatingTimePoint<T>) {
    return key_compare<decltype(left.time_since_epoch())>(left.time_since_epoch(), right.time_since_epoch());
  } else if constexpr (is_numeric_variant<T>) {
    if (left.index() != right.index()) return key_compare<std::size_t>(left.index(), right.index());
    const auto compare_alternatives = []<class A, class B>(const A& first, const B& second) {
      if constexpr (std::is_same_v<A, B>) {
        return key_compare<A>(first, second);
      } else {
        return 0;
      }
    };
    return visit(compare_alternatives, left, right);  // `std::visit`, by argument-dependent lookup
  } else {
    static_assert(SelfOrdering<T>, "rekindle: to be ordered, this type needs an operator<");
    return 0;
  }
}

/// The order of sorts: `key_compare`, with -0.0 before 0.0.
template <class T, class X, class Y>
inline bool key_less(const X& left, const Y& right) {
  if constexpr (std::is_floating_point_v<T>) {
    if (left == right) return std::signbit(static_cast<double>(left)) && !std::signbit(static_cast<double>(right));
  }
  return key_compare<T>(left, right) < 0;
}

/// Eight bytes of text from `offset` on, zero-padded, as a number that orders as they do.
inline std::uint64_t compute_text_prefix(std::string_view text, std::size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  if (text.size() >= offset + 8) return __builtin_bswap64(load_unaligned<std::uint64_t>(text.data() + offset));
  if (text.size() <= offset) return 0;
  const std::size_t size = text.size() - offset;
  const char* data = text.data() + offset;
  const auto load_four_bytes = [&](std::size_t position) {
    return std::uint64_t{load_unaligned<std::uint32_t>(data + position)} << 8 * position;
  };
  const auto load_byte = [&](std::size_t position) {
    return std::uint64_t{static_cast<unsigned char>(data[position])} << 8 * position;
  };
  return __builtin_bswap64(size >= 4 ? load_four_bytes(0) | load_four_bytes(size - 4)
                                     : load_byte(0) | load_byte(size / 2) | load_byte(size - 1));
}

/// The number of high bits of `compute_key_prefix` that identify a key of type T; 64 if the prefix may be ambiguous.
template <class T>
inline constexpr int prefix_bits = std::is_integral_v<T> ? 8 * std::min<int>(sizeof(T), 8) : 64;

/// Whether keys with equal `compute_key_prefix` are equal.
template <class T>
inline constexpr bool has_exact_prefix = std::is_integral_v<T> && !WideScalar<T>;

/// An integer whose order is consistent with `key_compare`. Only keys with equal prefixes need a full comparison.
template <class T, class X>
inline std::uint64_t compute_key_prefix(const X& key) {
  if constexpr (prefix_bits<T> < 64) {
    return static_cast<std::uint64_t>(std::int64_t{key} - std::numeric_limits<T>::min()) << (64 - prefix_bits<T>);
  } else if constexpr (shape<T> == Shape::scalar) {
    return to_ordered_bits(key);
  } else if constexpr (shape<T> == Shape::text) {
    return compute_text_prefix(key, 0);
  } else if constexpr (Composite<T> && !SelfOrdering<T> && !std::is_empty_v<T>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      std::uint64_t prefix = 0;
      int used_bits = 0;
      ((prefix |= used_bits < 64 ? compute_key_prefix<Field<T, I>>(std::get<I>(tie_fields(key))) >> used_bits : 0,
        used_bits += prefix_bits<Field<T, I>>),
       ...);
      return prefix;
    }(FieldIndices<T>{});
  } else if constexpr (Sequence<T>) {
    return std::size(key) == 0 ? 0 : compute_key_prefix<Element<T>>(key[0]);
  } else {
    return 0;
  }
}

}  // namespace rekindle::detail
