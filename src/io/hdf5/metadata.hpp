#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <rekindle/hdf5_types.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5/layout.hpp"

// Attributes and dimensions, independent of the library that read them.
namespace rekindle::hdf5 {

struct StoredAttribute {
  Attribute value;
  Scalar type;
};

using AttributeMap = std::map<std::string, StoredAttribute>;

/// Widens the numbers, or copies the strings, that `stored` holds as `type`.
Attribute::Values decode_attribute_values(std::span<const std::byte> stored, Scalar type);

/// Splits the text of an attribute at white space.
std::vector<std::string> split_tokens(std::string_view text);

/// A variable that labels the indices of a dimension: a NetCDF coordinate variable or an HDF5 dimension scale.
struct Coordinate {
  std::string name;
  Scalar type;
  Attribute::Values values;  ///< as stored
  AttributeMap attributes;
};

struct Dimension {
  std::string name;  ///< empty if the axis has none
  std::uint64_t length = 0;
  bool is_unlimited = false;
  std::vector<Coordinate> coordinates;  ///< empty unless they were requested
};

}  // namespace rekindle::hdf5
