#pragma once

#include <array>
#include <optional>
#include <string>

#include "io/hdf5/conversion.hpp"
#include "io/hdf5/metadata.hpp"

// The CF conventions (sections 2.5.1 and 8.1) and the NetCDF attribute conventions.
namespace rekindle::hdf5 {

/// The attributes that mark missing values or declare packing.
inline constexpr std::array decoding_attribute_names{"_FillValue",  "add_offset", "missing_value", "scale_factor",
                                                     "valid_range", "valid_min",  "valid_max"};

/// When NetCDF's default fill value marks a missing element of a variable that has no `_FillValue`.
enum class DefaultFill : std::uint8_t {
  never,
  if_unambiguous,  ///< not for bytes or for integers whose sign is reinterpreted, where it is an ordinary value
  always
};

struct Conventions {
  Scalar type;  ///< the stored type, with the sign that the attributes declare
  std::optional<Decoding> decoding;
};

/// Throws `InputError` for an invalid attribute.
[[gnu::cold]] Conventions read_conventions(const AttributeMap& attributes, Scalar stored, DefaultFill default_fill);

/// The bytes of an element that NetCDF never wrote; for `Kind::text_pointer`, the text.
[[gnu::cold]] std::string encode_fill_value(const AttributeMap& attributes, Scalar stored);

}  // namespace rekindle::hdf5
