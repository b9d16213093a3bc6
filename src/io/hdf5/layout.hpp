#pragma once

#include <cstdint>
#include <rekindle/hdf5_types.hpp>
#include <span>
#include <string>
#include <vector>

namespace rekindle::hdf5 {

using Layout = detail::ValueLayout;
using Kind = Layout::Kind;

/// The type of one number or string.
struct Scalar {
  Kind kind = Kind::unsupported;
  std::size_t bytes = 0;
  bool swapped = false;

  bool is_number() const { return kind <= Kind::boolean; }
  bool is_text() const { return kind >= Kind::fixed_text && kind <= Kind::text_view; }
  bool operator==(const Scalar&) const = default;
};

/// A run of scalars in a value.
struct Leaf {
  std::string name;  ///< "position.x"; empty unless the value is a record
  Scalar type;
  std::size_t offset = 0;
  std::size_t count = 1;
};

/// Throws `InputError` if the product overflows.
std::uint64_t compute_product(std::span<const std::uint64_t> factors);

std::size_t get_size_bytes(const Layout& layout);
std::vector<Leaf> list_leaves(const Layout& layout);
/// Whether the value holds strings of varying length.
bool has_text_pointers(const Layout& layout);
/// The same members with no padding between them.
Layout remove_padding(Layout layout);

}  // namespace rekindle::hdf5
