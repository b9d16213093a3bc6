#pragma once

#include <cstdint>
#include <cstring>
#include <rekindle/detail/serialization/inline.hpp>
#include <rekindle/record.hpp>

/// The binary encoding of records. Each function takes the record type T explicitly, and a value that is T, its view or
/// a mixture. A is the alignment that every part is padded to, so that spans can point into encoded records.
namespace rekindle::detail {

template <class T>
constexpr void require_supported() {
  if constexpr (EigenExpression<T>) require_evaluated<T>();
  static_assert(shape<T> != Shape::unsupported || EigenExpression<T>,
                "rekindle: this type cannot be sent between ranks. Make it a plain struct without pointers, or give it "
                "a default constructor and `template <class Archive> void serialize(Archive& ar) { ar(members...); }`");
}

template <class T>
consteval std::size_t get_record_alignment() {
  if constexpr (FlatVector<T>) {
    return alignof(Element<T>);
  } else if constexpr (shape<T> == Shape::optional) {
    return get_record_alignment<typename T::value_type>();
  } else if constexpr (shape<T> == Shape::tuple) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::max({std::size_t{1}, get_record_alignment<Field<T, I>>()...});
    }(FieldIndices<T>{});
  } else {
    return 1;
  }
}

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

template <class T>
T load_unaligned(const char* source) {
  T value;
  std::memcpy(static_cast<void*>(&value), source, sizeof value);
  return value;
}

/// `memcpy`, inlined for short strings, which are the most common keys.
RK_INLINE inline void copy_bytes(char* target, const char* source, std::size_t size) {
  if (size > 16) {
    std::memcpy(target, source, size);
  } else if (size >= 4) {
    const std::size_t step = size / 8 * 4;
    const std::size_t last = size - 4;
    const auto a = load_unaligned<std::uint32_t>(source);
    const auto b = load_unaligned<std::uint32_t>(source + step);
    const auto c = load_unaligned<std::uint32_t>(source + last - step);
    const auto d = load_unaligned<std::uint32_t>(source + last);
    std::memcpy(target, &a, 4);
    std::memcpy(target + step, &b, 4);
    std::memcpy(target + last - step, &c, 4);
    std::memcpy(target + last, &d, 4);
  } else if (size > 0) {
    target[0] = source[0];
    target[size / 2] = source[size / 2];
    target[size - 1] = source[size - 1];
  }
}

/// A length byte with this value is followed by the length as 64 bits.
inline constexpr unsigned char long_length_marker = 255;

/// The two outputs of `encode`: one counts the bytes that the other writes.
struct ByteCounter {
  std::size_t size = 0;
  ArchiveLayout layout = ArchiveLayout::current;
  void write(const void*, std::size_t count) { size += count; }
  void write_sequence(const void*, std::size_t count) { size += count; }
  void pad(std::size_t alignment) { size = round_up(size, alignment); }
  char* position() const { return nullptr; }
};
struct ByteWriter {
  char* start;
  std::size_t size = 0;
  ArchiveLayout layout = ArchiveLayout::current;
  void write(const void* data, std::size_t count) {
    std::memcpy(position(), data, count);
    size += count;
  }
  RK_INLINE void write_sequence(const void* data, std::size_t count) {
    copy_bytes(position(), static_cast<const char*>(data), count);
    size += count;
  }
  void pad(std::size_t alignment) {
    while (size % alignment != 0) start[size++] = 0;
  }
  char* position() const { return start + size; }
};

template <std::size_t A, class Out>
RK_INLINE inline void encode_length(Out& out, std::uint64_t length) {
  if constexpr (A < sizeof length) {
    const auto first = static_cast<unsigned char>(std::min<std::uint64_t>(length, long_length_marker));
    out.write(&first, 1);
    if (first == long_length_marker) out.write(&length, sizeof length);
  } else {
    out.write(&length, sizeof length);
  }
  out.pad(A);
}

template <std::size_t A>
RK_INLINE inline std::size_t decode_length(const char*& in) {
  constexpr std::size_t marker_bytes = A < sizeof(std::uint64_t) ? 1 : 0;
  const auto first = static_cast<unsigned char>(*in);
  if (marker_bytes == 1 && first != long_length_marker) {
    in += A;
    return first;
  }
  const auto length = load_unaligned<std::uint64_t>(in + marker_bytes);
  in += round_up(marker_bytes + sizeof length, A);
  return length;
}

/// Zeroes the padding in the last `count` values of type T that were written to `out`.
template <class T, class Out>
RK_INLINE inline void clear_written_padding([[maybe_unused]] Out& out, [[maybe_unused]] std::size_t count) {
  if constexpr (has_flat_padding<T>() && std::is_same_v<Out, ByteWriter>) {
    clear_flat_padding<T>(out.position() - count * sizeof(T), count);
  }
}

template <class T, std::size_t A, class Out, class X>
inline void encode(Out& out, const X& value) {
  require_supported<T>();
  if constexpr (shape<T> == Shape::tuple) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (encode<Field<T, I>, (Flat<T> ? 1 : A)>(out, std::get<I>(value)), ...);
    }(FieldIndices<T>{});
  } else if constexpr (shape<T> == Shape::fields && !Flat<T>) {
    visit_fields(value, [&]<class... Members>(const Members&... fields) { (encode<Members, 1>(out, fields), ...); });
  } else if constexpr (Flat<T> || shape<T> == Shape::scalar || shape<T> == Shape::opaque) {
    static_assert(std::is_same_v<T, X>);
    out.write(&value, value_bytes<T>);
    clear_written_padding<T>(out, 1);
  } else if constexpr (shape<T> == Shape::text || FlatVector<T>) {
    encode_length<A>(out, value.size());
    out.write_sequence(value.data(), value.size() * sizeof(Element<T>));
    clear_written_padding<Element<T>>(out, value.size());
  } else if constexpr (shape<T> == Shape::vector || shape<T> == Shape::array) {
    if constexpr (shape<T> == Shape::vector) encode_length<1>(out, value.size());
    for (const Element<T>& item : value) encode<Element<T>, 1>(out, item);
  } else if constexpr (shape<T> == Shape::optional) {
    encode<bool, A>(out, value.has_value());
    if (value) encode<typename T::value_type, A>(out, *value);
  } else if constexpr (shape<T> == Shape::cereal) {
    OutputArchive archive(out.position(), out.layout);
    archive(value);
    out.size += archive.size();
  }
  out.pad(A);
}

/// Reads into `value` what `encode<T, 1>` wrote.
template <class T>
void unpack(const char*& in, T& value) {
  if constexpr (Flat<T> || shape<T> == Shape::scalar || shape<T> == Shape::opaque) {
    std::memcpy(static_cast<void*>(&value), in, value_bytes<T>);
    in += value_bytes<T>;
  } else if constexpr (shape<T> == Shape::tuple) {
    [&]<std::size_t... I>(std::index_sequence<I...>) { (unpack(in, std::get<I>(value)), ...); }(FieldIndices<T>{});
  } else if constexpr (shape<T> == Shape::fields) {
    visit_fields(value, [&](auto&... fields) { (unpack(in, fields), ...); });
  } else if constexpr (shape<T> == Shape::text || FlatVector<T>) {
    value.resize(decode_length<1>(in));
    const std::size_t size = value.size() * sizeof(Element<T>);
    if (size > 0) std::memcpy(static_cast<void*>(value.data()), in, size);
    in += size;
  } else if constexpr (std::is_same_v<T, std::vector<bool>>) {
    value.resize(decode_length<1>(in));
    for (auto&& item : value) item = *in++ != 0;
  } else if constexpr (shape<T> == Shape::vector || shape<T> == Shape::array) {
    if constexpr (shape<T> == Shape::vector) value.resize(decode_length<1>(in));
    for (auto& item : value) unpack(in, item);
  } else if constexpr (shape<T> == Shape::optional) {
    value.reset();
    if (*in++ != 0) unpack(in, value.emplace());
  } else if constexpr (shape<T> == Shape::cereal) {
    InputArchive archive(in);
    archive(value);
  }
}

/// Reads what `encode<T, A>` wrote. The view points into the input, which must be aligned to A.
template <class T, std::size_t A = get_record_alignment<T>()>
inline View<T> decode(const char*& in) {
  if constexpr (shape<T> == Shape::text || FlatVector<T>) {
    const std::size_t length = decode_length<A>(in);
    const auto* items = reinterpret_cast<const Element<T>*>(in);
    in += round_up(length * sizeof(Element<T>), A);
    return View<T>(items, length);
  } else if constexpr (shape<T> == Shape::tuple && !Flat<T>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return View<T>{decode<Field<T, I>, A>(in)...};  // braces evaluate in order
    }(FieldIndices<T>{});
  } else if constexpr (shape<T> == Shape::optional) {
    return decode<bool, A>(in) ? View<T>(decode<typename T::value_type, A>(in)) : View<T>();
  } else {
    const char* start = in;
    T value{};
    unpack(in, value);
    in = start + round_up(static_cast<std::size_t>(in - start), A);
    return value;
  }
}

template <class T, std::size_t A = get_record_alignment<T>(), class X>
inline std::size_t compute_encoded_size(const X& value) {
  ByteCounter counter;
  encode<T, A>(counter, value);
  return counter.size;
}

/// Writes `compute_encoded_size<T, A>(value)` bytes.
template <class T, std::size_t A = get_record_alignment<T>(), class X>
inline void encode_into(char* destination, const X& value) {
  ByteWriter writer{destination};
  encode<T, A>(writer, value);
}

/// Appends one value, unaligned, for `unpack`. Inlining it triggers a spurious GCC overflow warning.
template <class T>
[[gnu::noinline]] void pack(std::string& bytes, const T& value, ArchiveLayout layout = ArchiveLayout::current) {
  ByteCounter counter{.layout = layout};
  encode<T, 1>(counter, value);
  const std::size_t start = bytes.size();
  bytes.resize(start + counter.size);
  ByteWriter writer{.start = bytes.data() + start, .layout = layout};
  encode<T, 1>(writer, value);
}

template <class T>
std::string to_bytes(const T& value) {
  std::string bytes;
  pack(bytes, value);
  return bytes;
}

/// Type-erased `to_bytes`.
template <class T>
std::string encode_erased(const void* value) {
  return to_bytes(*static_cast<const T*>(value));
}

template <class T>
T from_bytes(std::string_view bytes) {
  T value{};
  const char* in = bytes.data();
  unpack(in, value);
  return value;
}

}  // namespace rekindle::detail
