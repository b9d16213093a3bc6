#include "io/hdf5/attributes.hpp"

#include <rekindle/error.hpp>
#include <utility>

#include "io/hdf5/conversion.hpp"
#include "io/hdf5/datatype.hpp"

namespace rekindle {
namespace {

template <class T>
const T& get_only_value(const std::vector<T>& values) {
  if (values.size() != 1) throw InputError("the attribute holds " + std::to_string(values.size()) + " values, not one");
  return values.front();
}

}  // namespace

std::vector<double> Attribute::get_numbers() const {
  return std::visit(
      []<class T>(const std::vector<T>& values) -> std::vector<double> {
        if constexpr (std::is_integral_v<T>) {
          for (const T value : values) {
            if (static_cast<long double>(value) == static_cast<double>(value)) continue;
            throw InputError("a double cannot hold the attribute's integer " + std::to_string(value) +
                             " exactly; use get_integer() or get_values()");
          }
        }
        if constexpr (std::is_arithmetic_v<T>) return std::vector<double>(values.begin(), values.end());
        throw InputError("the attribute holds text, not numbers");
      },
      values_);
}

double Attribute::get_number() const { return get_only_value(get_numbers()); }

std::int64_t Attribute::get_integer() const {
  return std::visit(
      []<class T>(const std::vector<T>& values) -> std::int64_t {
        if constexpr (std::is_integral_v<T>) {
          if (std::in_range<std::int64_t>(get_only_value(values))) return static_cast<std::int64_t>(values.front());
        }
        throw InputError("the attribute is not an integer that fits 64 signed bits");
      },
      values_);
}

const std::string& Attribute::get_text() const {
  const auto* texts = std::get_if<std::vector<std::string>>(&values_);
  if (texts == nullptr) throw InputError("the attribute holds numbers, not text");
  return get_only_value(*texts);
}

namespace hdf5 {
namespace {

template <class T>
std::vector<T> convert_all(std::span<const std::byte> stored, Scalar source_type, Kind target_kind) {
  std::vector<T> values(stored.size() / source_type.bytes);
  const Conversion conversion{source_type.bytes, sizeof(T), {{.from = source_type, .to = {target_kind, sizeof(T)}}}};
  conversion.apply(stored.data(), reinterpret_cast<std::byte*>(values.data()), values.size());
  return values;
}

template <class T>
void write_values(hid_t object, const std::string& name, Kind kind, const std::vector<T>& values, bool is_scalar) {
  const std::string subject = "attribute " + name;
  const OwnedId type = make_type({.kind = kind, .item_bytes = sizeof(T)});
  const hsize_t count = values.size();
  const OwnedId space(is_scalar && count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, nullptr));
  if (check_status(H5Aexists(object, name.c_str()), subject) > 0)
    check_status(H5Adelete(object, name.c_str()), subject);
  const OwnedId attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT), subject);
  if (count > 0) check_status(H5Awrite(attribute, type, static_cast<const void*>(values.data())), subject);
}

}  // namespace

Attribute::Values decode_attribute_values(std::span<const std::byte> stored, Scalar type) {
  if (type.kind == Kind::signed_integer) return convert_all<std::int64_t>(stored, type, type.kind);
  if (type.kind == Kind::unsigned_integer) return convert_all<std::uint64_t>(stored, type, type.kind);
  if (type.kind == Kind::floating) return convert_all<double>(stored, type, type.kind);
  const auto texts = convert_all<std::string_view>(stored, type, Kind::text_view);
  return std::vector<std::string>(texts.begin(), texts.end());
}

std::vector<std::string> split_tokens(std::string_view text) {
  constexpr std::string_view white_space = " \t\n\v\f\r";
  std::vector<std::string> tokens;
  for (std::size_t begin = text.find_first_not_of(white_space); begin != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(white_space, begin);
    tokens.emplace_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(white_space, end);
  }
  return tokens;
}

std::optional<StoredAttribute> read_attribute(hid_t object, const std::string& name) {
  const std::string subject = "attribute " + name;
  if (check_status(H5Aexists(object, name.c_str()), subject) == 0) return {};
  const OwnedId attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT), subject);
  const ElementType element = make_element_type(OwnedId(H5Aget_type(attribute)));
  const Scalar type{element.layout.kind, element.layout.item_bytes, element.layout.swapped};
  if (!type.is_number() && !type.is_text()) return {};

  const OwnedId space(H5Aget_space(attribute));
  std::vector<std::byte> stored(check_status(H5Sget_simple_extent_npoints(space)) * get_size_bytes(element.layout));
  if (!stored.empty()) check_status(H5Aread(attribute, element.type, stored.data()), subject);
  Attribute value(decode_attribute_values(stored, type), H5Sget_simple_extent_type(space) == H5S_SCALAR);
  if (!stored.empty()) H5Treclaim(element.type, space, H5P_DEFAULT, stored.data());
  return StoredAttribute{std::move(value), type};
}

std::map<std::string, Attribute> read_attributes(hid_t object) {
  std::vector<std::string> names;
  const auto append_name = [](hid_t, const char* name, const H5A_info_t*, void* data) -> herr_t {
    static_cast<std::vector<std::string>*>(data)->emplace_back(name);
    return H5_ITER_CONT;
  };
  check_status(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, append_name, &names), "attributes");
  std::map<std::string, Attribute> attributes;
  for (const std::string& name : names) {
    if (auto attribute = read_attribute(object, name)) attributes.emplace(name, std::move(attribute->value));
  }
  return attributes;
}

void write_attribute(hid_t object, const std::string& name, const Attribute& value) {
  std::visit(
      [&]<class T>(const std::vector<T>& values) {
        if constexpr (std::is_arithmetic_v<T>) {
          const Kind integer = std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
          write_values(object, name, std::is_integral_v<T> ? integer : Kind::floating, values, value.is_scalar());
        } else {
          std::vector<const char*> pointers;
          pointers.reserve(values.size());
          for (const std::string& text : values) pointers.push_back(text.c_str());
          write_values(object, name, Kind::text_pointer, pointers, value.is_scalar());
        }
      },
      value.get_values());
}

}  // namespace hdf5
}  // namespace rekindle
