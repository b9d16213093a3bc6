#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/hdf5/metadata.hpp"

// The interface of the module that calls libnetcdf. Callers hold a `LibraryLock`.
namespace rekindle::hdf5 {

/// What a path inside a NetCDF file names.
struct NetcdfObject {
  enum class Type : std::uint8_t { absent, root_group, dimension, variable };

  Type type = Type::absent;
  AttributeMap attributes;
  /// The variables of the innermost group that the path names, unless `type` is `variable`.
  std::vector<std::string> variable_names;

  int variable_id = -1;
  Scalar element;  ///< in the machine's byte order; unsupported for compound and variable-length types
  std::vector<Dimension> dimensions;
  /// The attributes of the coordinate variable whose `bounds` or `climatology` attribute names this variable.
  AttributeMap parent_attributes;
};

/// Looks up `name` in the file that is open as `descriptor`. Throws `InputError` if libnetcdf rejects the file.
extern "C" void rekindle_inspect_netcdf(int descriptor, const std::string& name, bool read_coordinates,
                                        NetcdfObject& object);

}  // namespace rekindle::hdf5
