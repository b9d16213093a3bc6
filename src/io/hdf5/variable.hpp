#pragma once

#include <cstdint>
#include <optional>
#include <rekindle/error.hpp>
#include <rekindle/input_file.hpp>
#include <string>
#include <vector>

#include "io/hdf5/metadata.hpp"
#include "io/hdf5/storage.hpp"
#include "io/hdf5/units.hpp"

namespace rekindle::hdf5 {

/// An array that can be read from its file without any library.
struct StridedArray {
  std::uint64_t offset = 0;
  std::vector<std::uint64_t> strides;  ///< in bytes, for each axis; a scalar has one axis
};

/// An HDF5 dataset, or a variable of a classic or NetCDF-4 file.
struct Variable {
  std::vector<std::uint64_t> shape;  ///< empty for a scalar; may exceed the stored shape on unlimited dimensions
  bool is_null = false;              ///< has neither elements nor a rank
  std::vector<std::uint64_t> chunk_shape;
  Layout element;
  std::vector<Dimension> dimensions;  ///< empty if the file names none
  bool follows_netcdf_conventions = false;
  bool has_all_attributes = false;  ///< otherwise `attributes` holds only those that affect the values
  AttributeMap attributes;
  /// One of `decoding_attribute_names` that a compound variable has, for which it is undefined; otherwise empty.
  std::string compound_decoding_attribute;
  Units units;
  std::optional<StridedArray> array;
  Storage storage;  ///< empty for a classic file
};

/// Inspects `name` in `file` and reports the files that it refers to. With `read_coordinates`, reads the
/// coordinates of all dimensions but the first.
/// Throws `InputError` if it is not a variable or cannot be read.
[[gnu::cold]] Variable inspect_variable(const InputFile& file, const std::string& name, bool read_coordinates);

/// The attributes of the root group of a classic NetCDF file.
[[gnu::cold]] AttributeMap read_classic_root_attributes(const InputFile& file);

/// Calls `function` and starts the message of an `InputError` that it throws with `subject`.
template <class Function>
auto run_with_subject(const std::string& subject, Function function) {
  try {
    return function();
  } catch (const InputError& error) {
    throw InputError(subject + ": " + error.what());
  }
}

}  // namespace rekindle::hdf5
