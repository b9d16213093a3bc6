#pragma once

#include <cstdint>
#include <optional>
#include <rekindle/input_file.hpp>
#include <string>
#include <vector>

#include "io/hdf5/conversion.hpp"
#include "io/hdf5/mapping.hpp"
#include "io/hdf5/variable.hpp"

// Functions in this directory that handle only metadata are `gnu::cold`, which shortens their compilation.
namespace rekindle::hdf5 {

/// The indices selected along one axis.
struct Axis {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t step = 1;

  std::uint64_t get_index(std::uint64_t position) const { return first + position * step; }
  /// The number of selected indices that are less than `limit`.
  std::uint64_t count_below(std::uint64_t limit) const;
  /// The first position at or after `position` that starts a band of `band_length` indices, or `count`.
  std::uint64_t find_band_boundary(std::uint64_t position, std::uint64_t band_length) const;
  bool operator==(const Axis&) const = default;
};

/// The selection in one file. A row consists of the selected elements at one index of the first axis.
struct Part {
  InputFile file;
  std::vector<Axis> axes;
  std::uint64_t first_row = 0;  ///< counted over all files
  std::uint64_t stored_row_bytes = 0;
  /// Indices of the first axis that are best read together: the height of a chunk, if memory allows.
  std::uint64_t band_height = 1;
  /// Empty unless chunked. For a virtual dataset with chunked sources, a shape that covers their chunks.
  std::vector<std::uint64_t> chunk_shape;
  std::optional<StridedArray> array;
  Storage storage;
  /// Set if `axes` reach beyond the stored shape of a NetCDF-4 variable; see `encode_fill_value`.
  std::optional<std::string> padding;
  Layout element;
  Conversion conversion;

  std::uint64_t get_row_count() const { return axes[0].count; }
  /// The first row at or after `row` that starts a band, or `get_row_count()`.
  std::uint64_t find_band_boundary(std::uint64_t row) const { return axes[0].find_band_boundary(row, band_height); }
  /// The selection of `row_count` rows from `first_row` on.
  std::vector<Axis> select_rows(std::uint64_t first_row, std::uint64_t row_count) const;
  /// Throws `InputError` if `file`, or a file behind its links or its raw storage, has changed.
  void check_unchanged() const;
};

/// The metadata that a worker needs to read any range of rows.
struct Plan {
  std::string dataset;
  std::vector<Part> parts;  ///< none is empty
  std::uint64_t rows = 0;
  std::uint64_t row_bytes = 0;     ///< after conversion
  std::vector<std::string> names;  ///< of the values in a row, if they are fields

  /// The part that holds `row`.
  const Part& find_part(std::uint64_t row) const;
};

/// Inspects the files on the driver. Throws `InputError` for every error that the metadata reveals.
[[gnu::cold]] Plan plan_read(const std::string& spec, const Target& target, const Hdf5Options& options);

}  // namespace rekindle::hdf5
