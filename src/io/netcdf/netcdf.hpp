#pragma once

#include <string>

#include "io/hdf5/library.hpp"
#include "io/netcdf/inspector/netcdf_inspector.hpp"

// Callers hold a `LibraryLock`.
namespace rekindle::hdf5 {

/// Loads the NetCDF module on first use. With `read_coordinates`, fills in those of all dimensions but the first.
NetcdfObject inspect_netcdf(const std::string& path, const std::string& name, bool read_coordinates);

/// Whether NetCDF's default fill values and character strings apply to `dataset`.
bool follows_netcdf_conventions(hid_t dataset, const std::string& path);

/// Whether libnetcdf provides metadata for `dataset` that the HDF5 library does not.
bool has_netcdf_dimensions(hid_t dataset, const std::string& path);

/// NetCDF-4 stores a dimension that has no coordinate variable as a dataset without data.
bool is_netcdf_dimension_only(hid_t dataset);

/// NetCDF-4 prefixes the dataset of a variable that shares its name with a dimension and is not its coordinate.
std::string add_non_coordinate_prefix(const std::string& name);
std::string remove_non_coordinate_prefix(std::string name);

}  // namespace rekindle::hdf5
