#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/library.hpp"

// Dataspaces and their selections. Callers hold a `LibraryLock`.
namespace rekindle::hdf5 {

/// A scalar dataspace if `shape` is empty. All its elements are selected.
OwnedId make_space(const std::vector<std::uint64_t>& shape);

/// The bounding box of a selection; `end` is exclusive.
struct SelectionBounds {
  std::vector<std::uint64_t> begin;
  std::vector<std::uint64_t> end;
};

SelectionBounds get_selection_bounds(hid_t space);

std::string encode_space(hid_t space);
OwnedId decode_space(const std::string& bytes);

/// A regular hyperslab that repeats without end along one axis. A slice is one selected index of that axis.
class UnlimitedSelection {
 public:
  /// Nothing if the selection of `space` is finite.
  static std::optional<UnlimitedSelection> from_space(hid_t space);

  std::size_t get_axis() const { return axis_; }
  std::uint64_t get_block_slices() const { return block_[axis_]; }
  /// The number of slices whose index is less than `length`.
  std::uint64_t count_slices(std::uint64_t length) const;
  /// The length of the axis that holds the first `slice_count` slices.
  std::uint64_t compute_length(std::uint64_t slice_count) const;
  /// A dataspace of `shape` in which `slice_count` slices are selected, from the start of block `first_block` on.
  OwnedId select_slices(const std::vector<std::uint64_t>& shape, std::uint64_t first_block,
                        std::uint64_t slice_count) const;

 private:
  std::vector<hsize_t> start_;
  std::vector<hsize_t> stride_;
  std::vector<hsize_t> count_;
  std::vector<hsize_t> block_;
  std::size_t axis_ = 0;
};

}  // namespace rekindle::hdf5
