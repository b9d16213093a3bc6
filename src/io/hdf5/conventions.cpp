#include "io/hdf5/conventions.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <strings.h>

#include <cmath>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>

namespace rekindle::hdf5 {
namespace {

struct Numbers {
  std::vector<long double> values;
  Scalar type;

  explicit operator bool() const { return !values.empty(); }
};

[[noreturn]] void reject_attribute(const char* name, const std::string& problem) {
  throw InputError(fmt::format("its attribute {} {}", name, problem));
}

/// Appends the numbers that `text` lists, each with an optional CDL type suffix, as in "-99.9f".
void parse_numbers(const char* name, const std::string& text, std::vector<long double>& values) {
  for (std::string& token : split_tokens(text)) {
    if (token.ends_with(',')) token.pop_back();
    const char* const begin = token.data() + (token.starts_with('+') ? 1 : 0);
    const char* const end = token.data() + token.size();
    double number = 0;
    const auto [suffix, error] = fast_float::from_chars(begin, end, number);
    const bool has_valid_suffix =
        suffix == end || (suffix + 1 == end && std::string_view("bBsSlLfFdD").contains(*suffix));
    if (error != std::errc() || !has_valid_suffix) reject_attribute(name, "is not a number: '" + text + "'");
    // A double would round a 64-bit integer.
    const auto integer = parse_number<std::int64_t>({begin, suffix});
    values.push_back(integer ? static_cast<long double>(*integer) : number);
    // The elements of a double variable may hold either rounding of such a marker.
    if (name == std::string_view("missing_value") && (*suffix == 'f' || *suffix == 'F')) {
      values.push_back(static_cast<float>(number));
    }
  }
}

/// Empty if the attribute is absent. `count` 0 accepts any number of values.
Numbers read_numbers(const AttributeMap& attributes, const char* name, std::size_t count) {
  const auto attribute = attributes.find(name);
  if (attribute == attributes.end()) return {};
  Numbers numbers{.type = attribute->second.type};
  std::visit(
      [&]<class T>(const std::vector<T>& values) {
        for (const T& value : values) {
          if constexpr (std::is_arithmetic_v<T>) {
            numbers.values.push_back(value);
          } else {
            parse_numbers(name, value, numbers.values);
          }
        }
      },
      attribute->second.value.get_values());
  if (numbers && count != 0 && numbers.values.size() != count) {
    reject_attribute(name, fmt::format("has {} values instead of {}", numbers.values.size(), count));
  }
  return numbers;
}

/// The value that NetCDF stores in unwritten elements.
Numbers get_default_fill(Scalar type) {
  if (type.kind == Kind::floating) return {{9.9692099683868690e+36}, type};
  const long double span = std::ldexp(1.0L, static_cast<int>(8 * type.bytes));
  const int margin = type.bytes == 8 ? 2 : 1;
  return {{type.kind == Kind::signed_integer ? -span / 2 + margin : span - margin}, type};
}

Scalar apply_declared_sign(const AttributeMap& attributes, Scalar type, const Numbers& valid_max) {
  if (type.kind == Kind::floating) return type;
  if (const auto found = attributes.find("_Unsigned"); found != attributes.end()) {
    const StoredAttribute& flag = found->second;
    const bool is_unsigned =
        flag.type.is_text() ? strcasecmp(flag.value.get_text().c_str(), "true") == 0 : flag.value.get_number() != 0;
    type.kind = is_unsigned ? Kind::unsigned_integer : Kind::signed_integer;
  } else if (type.bytes == 1 && valid_max && valid_max.type.kind == Kind::signed_integer &&
             valid_max.values.back() > 127) {
    type.kind = Kind::unsigned_integer;  // The older way to declare unsigned bytes.
  }
  return type;
}

/// Attributes have the stored type, so they change sign along with the data.
long double reinterpret_sign(long double value, Scalar stored, Scalar declared) {
  if (stored.kind == declared.kind) return value;
  const long double span = std::ldexp(1.0L, static_cast<int>(8 * stored.bytes));
  if (declared.kind == Kind::unsigned_integer) return value < 0 ? value + span : value;
  return value >= span / 2 ? value - span : value;
}

void read_packing(const AttributeMap& attributes, Scalar stored, Decoding& decoding) {
  const Numbers scale = read_numbers(attributes, "scale_factor", 1);
  const Numbers offset = read_numbers(attributes, "add_offset", 1);
  if (scale) decoding.scale = static_cast<double>(scale.values[0]);
  if (offset) decoding.offset = static_cast<double>(offset.values[0]);
  decoding.packed = decoding.scale != 1 || decoding.offset != 0;
  // Data unpacks to the type of the attributes, and to double where the types do not conform.
  const auto allows_single = [](const Numbers& numbers) {
    return !numbers || (numbers.type.kind == Kind::floating && numbers.type.bytes == 4);
  };
  decoding.single_precision = decoding.packed && allows_single(scale) && allows_single(offset) &&
                              stored.kind != Kind::floating && stored.bytes <= 2;
}

}  // namespace

std::string encode_fill_value(const AttributeMap& attributes, Scalar stored) {
  if (stored.is_text()) {
    const auto found = attributes.find("_FillValue");
    std::string text = found != attributes.end() ? found->second.value.get_text() : "";
    if (stored.kind != Kind::text_pointer) text.resize(stored.bytes);
    return text;
  }
  Numbers fill = read_numbers(attributes, "_FillValue", 1);
  if (!fill) fill = get_default_fill(stored);
  std::string bytes(stored.bytes, '\0');
  store_number(fill.values[0], stored, reinterpret_cast<std::byte*>(bytes.data()));
  return bytes;
}

Conventions read_conventions(const AttributeMap& attributes, Scalar stored, DefaultFill default_fill) {
  const Numbers range = read_numbers(attributes, "valid_range", 2);
  const Numbers low = range ? range : read_numbers(attributes, "valid_min", 1);
  const Numbers high = range ? range : read_numbers(attributes, "valid_max", 1);
  const Scalar declared = apply_declared_sign(attributes, stored, high);

  Decoding decoding;
  read_packing(attributes, stored, decoding);
  Numbers fill = read_numbers(attributes, "_FillValue", 1);
  const bool is_unambiguous = stored.bytes > 1 && declared.kind == stored.kind;
  const bool uses_default =
      default_fill == DefaultFill::always || (default_fill == DefaultFill::if_unambiguous && is_unambiguous);
  if (!fill && uses_default) fill = get_default_fill(stored);
  for (const Numbers& markers : {fill, read_numbers(attributes, "missing_value", 0)}) {
    for (const long double value : markers.values) {
      if (!std::isnan(value)) decoding.missing.push_back(reinterpret_sign(value, stored, declared));
    }
  }

  // A floating-point range on packed integers breaks the conventions; archives that have one mean unpacked units.
  decoding.range_is_unpacked =
      decoding.packed && stored.kind != Kind::floating && (low ? low : high).type.kind == Kind::floating;
  const Scalar range_type = decoding.range_is_unpacked ? stored : declared;
  if (low) decoding.valid_min = reinterpret_sign(low.values.front(), stored, range_type);
  if (high) decoding.valid_max = reinterpret_sign(high.values.back(), stored, range_type);
  if (decoding.valid_min > decoding.valid_max) {
    reject_attribute(range ? "valid_range" : "valid_min", "leaves no value valid");
  }

  if (!decoding.packed && decoding.missing.empty() && !low && !high) return {declared, {}};
  return {declared, std::move(decoding)};
}

}  // namespace rekindle::hdf5
