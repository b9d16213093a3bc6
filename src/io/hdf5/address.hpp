#pragma once

#include <rekindle/hdf5_types.hpp>
#include <string>
#include <vector>

namespace rekindle::hdf5 {

/// The parts of `files:/object[slab]`.
struct Address {
  std::string files;
  std::string object;  ///< starts with a slash; empty if the text names none
  std::vector<AxisSlice> slab;
};

[[gnu::cold]] Address parse_address(const std::string& spec);

bool has_netcdf_extension(const std::string& path);

}  // namespace rekindle::hdf5
