#pragma once

#include "io/hdf5/layout.hpp"
#include "io/hdf5/library.hpp"

// Conversions between HDF5 datatypes and layouts. Callers hold a `LibraryLock`.
namespace rekindle::hdf5 {

/// The type in which stored elements are passed to a `Conversion`.
struct ElementType {
  OwnedId type;
  Layout layout;
  /// The bytes in the file already have this layout. If not, as for 16-bit floats or strings of varying length, the
  /// library has to convert them to `type`.
  bool as_stored = false;
};

[[gnu::cold]] ElementType make_element_type(hid_t file_type);

/// The datatype of numbers, fixed strings, arrays and records in the machine's byte order.
OwnedId make_type(const Layout& layout);

}  // namespace rekindle::hdf5
