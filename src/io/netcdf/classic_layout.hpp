#pragma once

#include <cstdint>
#include <rekindle/input_file.hpp>
#include <vector>

namespace rekindle::hdf5 {

/// Where the data of a classic NetCDF variable is in the file.
struct ClassicLayout {
  std::uint64_t offset = 0;
  std::uint64_t record_stride = 0;  ///< 0 unless it is a record variable
};

/// One entry for each variable id of a CDF-1, CDF-2 or CDF-5 file. libnetcdf exposes no offsets, and reads zeros beyond
/// the end of a file. Throws `InputError` if the file is truncated.
std::vector<ClassicLayout> read_classic_layouts(const InputFile& file);

}  // namespace rekindle::hdf5
