#include "io/hdf5/conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <rekindle/error.hpp>
#include <string_view>
#include <utility>

namespace rekindle::hdf5 {
namespace {

/// The memory that one mapping reads and writes: `runs` runs of `count` scalars.
struct StridedRange {
  const std::byte* from;
  std::byte* to;
  std::size_t from_stride;
  std::size_t to_stride;
  std::size_t runs;
  std::size_t count;
  bool swapped;
};

template <class T>
T load_scalar(const std::byte* source, bool is_swapped) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t,
                                                     std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;
  Bits bits = 0;
  std::memcpy(&bits, source, sizeof bits);
  return std::bit_cast<T>(is_swapped ? std::byteswap(bits) : bits);
}

template <class From, class Function>
void transform_scalars(StridedRange range, Function function) {
  for (std::size_t run = 0; run < range.runs; ++run, range.from += range.from_stride, range.to += range.to_stride) {
    for (std::size_t index = 0; index < range.count; ++index) {
      const auto value = function(load_scalar<From>(range.from + index * sizeof(From), range.swapped));
      std::memcpy(range.to + index * sizeof value, &value, sizeof value);
    }
  }
}

template <class Visitor>
void visit_number_type(Scalar type, Visitor visit) {
  if (type.kind == Kind::floating) return type.bytes == 4 ? visit(float{}) : visit(double{});
  const bool is_signed = type.kind == Kind::signed_integer;
  switch (type.bytes) {
    case 1: return is_signed ? visit(std::int8_t{}) : visit(std::uint8_t{});
    case 2: return is_signed ? visit(std::int16_t{}) : visit(std::uint16_t{});
    case 4: return is_signed ? visit(std::int32_t{}) : visit(std::uint32_t{});
    default: return is_signed ? visit(std::int64_t{}) : visit(std::uint64_t{});
  }
}

template <class To, class From>
bool is_representable(From value) {
  if constexpr (std::is_floating_point_v<To>) {
    return true;
  } else if constexpr (std::is_floating_point_v<From>) {
    const long double wide = value;
    return wide >= std::numeric_limits<To>::min() && wide <= std::numeric_limits<To>::max() &&
           static_cast<From>(static_cast<To>(value)) == value;
  } else {
    return std::in_range<To>(value);
  }
}

[[noreturn]] void reject_value(long double value) {
  throw InputError(fmt::format("the value {} does not fit the type that it is read as", value));
}

[[noreturn]] void reject_inexact_integer(long double value, std::size_t target_bytes) {
  throw InputError(describe_inexact_integer(value, target_bytes));
}

/// Compiles to nothing unless `From` is an integer type with more digits than the floating-point type `To`.
template <class To, class From>
[[gnu::always_inline]] inline void check_exact_integer([[maybe_unused]] From value,
                                                       [[maybe_unused]] bool round_integers) {
  constexpr int digits = std::numeric_limits<To>::digits;
  if constexpr (std::is_integral_v<From> && std::is_floating_point_v<To> &&
                std::numeric_limits<From>::digits > digits) {
    constexpr std::int64_t max_contiguous = std::int64_t{1} << digits;
    if (std::cmp_less_equal(value, max_contiguous) && std::cmp_greater_equal(value, -max_contiguous)) return;
    if (round_integers || static_cast<long double>(value) == static_cast<To>(value)) return;
    reject_inexact_integer(value, sizeof(To));
  }
}

template <class From, class To>
void cast_scalars(const StridedRange& range, bool round_integers) {
  transform_scalars<From>(range, [round_integers](From value) {
    if (!is_representable<To>(value)) reject_value(value);
    check_exact_integer<To>(value, round_integers);
    return static_cast<To>(value);
  });
}

template <class From, class To>
void decode_scalars(const StridedRange& range, const Decoding& decoding, bool round_integers) {
  // Limits are rounded as the data was, and compared exactly.
  using Limit = std::conditional_t<std::is_floating_point_v<From>, From,
                                   std::conditional_t<sizeof(From) == 8, long double, double>>;
  std::vector<From> missing;
  for (const long double value : decoding.missing) {
    if (is_representable<From>(value)) missing.push_back(static_cast<From>(value));
  }
  transform_scalars<From>(
      range, [&missing, low = static_cast<Limit>(decoding.valid_min), high = static_cast<Limit>(decoding.valid_max),
              scale = decoding.scale, offset = decoding.offset, packed = decoding.packed,
              is_single_precision = decoding.single_precision, is_range_unpacked = decoding.range_is_unpacked,
              round_integers](From stored) {
        auto value = static_cast<double>(stored);
        if (is_single_precision) {
          value = static_cast<float>(stored) * static_cast<float>(scale) + static_cast<float>(offset);
        } else if (packed) {
          value = value * scale + offset;
        }
        const Limit compared = is_range_unpacked ? static_cast<Limit>(value) : static_cast<Limit>(stored);
        bool is_missing = compared < low || compared > high;
        for (const From marker : missing) is_missing |= stored == marker;
        // Unpacking computes in double precision, and its result is not an integer.
        check_exact_integer<double>(stored, round_integers || is_missing);
        check_exact_integer<To>(stored, round_integers || is_missing || packed);
        return is_missing ? std::numeric_limits<To>::quiet_NaN() : static_cast<To>(value);
      });
}

void convert_numbers(const ScalarMapping& mapping, const StridedRange& range, const std::optional<Decoding>& decoding,
                     bool round_integers) {
  visit_number_type(mapping.from, [&]<class From>(From) {
    if (mapping.to.kind == Kind::boolean) {
      return transform_scalars<From>(range, [](From value) {
        if (value != 0 && value != 1) reject_value(value);
        return value == 1;
      });
    }
    visit_number_type(mapping.to, [&]<class To>(To) {
      if constexpr (std::is_floating_point_v<To>) {
        if (decoding) return decode_scalars<From, To>(range, *decoding, round_integers);
      }
      cast_scalars<From, To>(range, round_integers);
    });
  });
}

long double load_number(const std::byte* source, Scalar type) {
  long double value = 0;
  visit_number_type(type, [&]<class From>(From) { value = load_scalar<From>(source, type.swapped); });
  return value;
}

/// Converts in `long double`, which holds every 64-bit integer. An integer target keeps the markers of missing values.
void convert_times(const ScalarMapping& mapping, const StridedRange& range, const Conversion& conversion) {
  std::vector<double> decoded(range.runs * range.count);
  StridedRange decoding_range = range;
  decoding_range.to = reinterpret_cast<std::byte*>(decoded.data());
  decoding_range.to_stride = range.count * sizeof(double);
  convert_numbers({mapping.from, {Kind::floating, sizeof(double)}}, decoding_range, conversion.decoding, true);

  const bool is_packed = conversion.decoding && conversion.decoding->packed;
  const bool is_floating_target = mapping.to.kind == Kind::floating;
  const bool checks_integers = mapping.from.kind != Kind::floating && !is_packed && !conversion.round_integers;
  const auto [multiplier, shift, divisor] = *conversion.time;
  for (std::size_t run = 0; run < range.runs; ++run) {
    for (std::size_t index = 0; index < range.count; ++index) {
      const long double stored =
          load_number(range.from + run * range.from_stride + index * mapping.from.bytes, mapping.from);
      const double unpacked = decoded[run * range.count + index];
      std::byte* const target = range.to + run * range.to_stride + index * mapping.to.bytes;
      if (std::isnan(unpacked)) {
        store_number(is_floating_target ? unpacked : stored, mapping.to, target);
        continue;
      }
      const long double time = ((is_packed ? unpacked : stored) * multiplier + shift) / divisor;
      store_number(time, mapping.to, target);
      if (checks_integers && time == std::trunc(time) && load_number(target, mapping.to) != time) {
        reject_inexact_integer(time, mapping.to.bytes);
      }
    }
  }
}

std::string_view load_text(const std::byte* source, Scalar type) {
  if (type.kind == Kind::text_pointer) {
    const char* text = load_scalar<const char*>(source, false);
    return text != nullptr ? text : "";
  }
  const std::string_view text(reinterpret_cast<const char*>(source), type.bytes);
  if (type.kind == Kind::space_padded_text) return text.substr(0, text.find_last_not_of(' ') + 1);
  return text.substr(0, text.find('\0'));
}

void convert_texts(const ScalarMapping& mapping, const StridedRange& range) {
  for (std::size_t run = 0; run < range.runs; ++run) {
    for (std::size_t index = 0; index < range.count; ++index) {
      const std::string_view text =
          load_text(range.from + run * range.from_stride + index * mapping.from.bytes, mapping.from);
      std::byte* target = range.to + run * range.to_stride + index * mapping.to.bytes;
      if (mapping.to.kind == Kind::text_view) {
        std::memcpy(target, &text, sizeof text);  // NOLINT(bugprone-sizeof-container): the view itself
        continue;
      }
      if (text.size() > mapping.to.bytes) {
        throw InputError(
            fmt::format("a string of {} bytes does not fit a member of {}", text.size(), mapping.to.bytes));
      }
      std::memcpy(target, text.data(), text.size());
      std::memset(target + text.size(), 0, mapping.to.bytes - text.size());
    }
  }
}

bool covers_unit(const Conversion& conversion, const ScalarMapping& mapping) {
  return mapping.count * mapping.from.bytes == conversion.from_bytes &&
         mapping.count * mapping.to.bytes == conversion.to_bytes;
}

}  // namespace

void store_number(long double value, Scalar type, std::byte* target) {
  if (type.kind == Kind::boolean && value != 0 && value != 1) reject_value(value);
  visit_number_type(type, [&]<class To>(To) {
    if (!is_representable<To>(value)) reject_value(value);
    const auto number = static_cast<To>(value);
    std::memcpy(target, &number, sizeof number);
  });
  if (type.swapped) std::reverse(target, target + type.bytes);
}

std::string describe_inexact_integer(long double value, std::size_t target_bytes) {
  return fmt::format(
      "a {} cannot hold the integer {:.0f} exactly; read it as an integer, or accept rounding with --round-integers "
      "(Hdf5Options::round_integers)",
      target_bytes == sizeof(float) ? "float" : "double", value);
}

void Conversion::add(const ScalarMapping& mapping) {
  if (!mappings.empty()) {
    ScalarMapping& last = mappings.back();
    if (last.from == mapping.from && last.to == mapping.to &&
        mapping.from_offset == last.from_offset + last.count * last.from.bytes &&
        mapping.to_offset == last.to_offset + last.count * last.to.bytes) {
      last.count += mapping.count;
      return;
    }
  }
  mappings.push_back(mapping);
}

bool Conversion::is_identity() const {
  return !decoding && !time && mappings.size() == 1 && mappings[0].from == mappings[0].to &&
         mappings[0].from.is_number() && covers_unit(*this, mappings[0]);
}

void Conversion::apply(const std::byte* from, std::byte* to, std::size_t units) const {
  for (const ScalarMapping& mapping : mappings) {
    StridedRange range{from + mapping.from_offset, to + mapping.to_offset, from_bytes, to_bytes, units, mapping.count,
                       mapping.from.swapped};
    if (covers_unit(*this, mapping)) range.count *= std::exchange(range.runs, 1);
    if (mapping.from.is_text()) {
      convert_texts(mapping, range);
    } else if (time) {
      convert_times(mapping, range, *this);
    } else {
      convert_numbers(mapping, range, decoding, round_integers);
    }
  }
}

}  // namespace rekindle::hdf5
