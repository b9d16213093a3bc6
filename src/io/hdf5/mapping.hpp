#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "io/hdf5/conversion.hpp"

namespace rekindle::hdf5 {

/// The type to which each row is converted.
struct Target {
  /// A record, a text view, a number, or an array of numbers as long as a row.
  Layout layout;
  /// If set, selects among the `width` numbers of a row, whose names may be empty.
  std::function<std::vector<std::size_t>(const std::vector<std::string>& names, std::size_t width)> choose_columns;
};

struct Mapping {
  Conversion conversion;
  std::vector<std::string> names;
};

/// Matches rows of `row_elements` stored elements with the target. Throws `InputError` if they are incompatible.
[[gnu::cold]] Mapping map_elements(const Layout& element, std::uint64_t row_elements, const Target& target,
                                   const std::vector<std::string>& fields);

/// The conversion from `layout` to the same members without padding.
Conversion make_packing_conversion(const Layout& layout);

}  // namespace rekindle::hdf5
