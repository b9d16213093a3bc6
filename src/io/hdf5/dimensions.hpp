#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/hdf5/metadata.hpp"

namespace rekindle::hdf5 {

/// Checks that the files of a glob can be joined along their first dimension.
class DimensionChecker {
 public:
  /// Throws `InputError` if `dimensions` differ from those of the first file that has any, or a coordinate from that
  /// of the first file that has it.
  [[gnu::cold]] void check_dimensions(const std::string& path, const std::vector<Dimension>& dimensions);

 private:
  struct ReferenceCoordinate {
    std::string path;
    Coordinate coordinate;
  };

  [[gnu::cold]] void check_coordinates(const std::string& path, const std::vector<Coordinate>& coordinates,
                                       std::size_t axis);

  std::string reference_path_;
  std::vector<Dimension> reference_;
  std::vector<std::vector<ReferenceCoordinate>> reference_coordinates_;  ///< for each axis
};

}  // namespace rekindle::hdf5
