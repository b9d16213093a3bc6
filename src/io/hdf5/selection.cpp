#include "io/hdf5/selection.hpp"

#include <algorithm>
#include <array>

namespace rekindle::hdf5 {

OwnedId make_space(const std::vector<std::uint64_t>& shape) {
  if (shape.empty()) return OwnedId(H5Screate(H5S_SCALAR));
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return OwnedId(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

SelectionBounds get_selection_bounds(hid_t space) {
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  check_status(H5Sget_select_bounds(space, first.data(), last.data()));
  SelectionBounds bounds;
  for (int axis = 0, rank = check_status(H5Sget_simple_extent_ndims(space)); axis < rank; ++axis) {
    bounds.begin.push_back(first[axis]);
    bounds.end.push_back(last[axis] + 1);
  }
  return bounds;
}

std::string encode_space(hid_t space) {
  // Older encodings list every block of a regular hyperslab, in 32 bits.
  const OwnedId access(H5Pcreate(H5P_FILE_ACCESS));
  check_status(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
  std::size_t size = 0;
  check_status(H5Sencode2(space, nullptr, &size, access));
  std::string bytes(size, '\0');
  check_status(H5Sencode2(space, bytes.data(), &size, access));
  return bytes;
}

OwnedId decode_space(const std::string& bytes) { return OwnedId(H5Sdecode(bytes.data())); }

std::optional<UnlimitedSelection> UnlimitedSelection::from_space(hid_t space) {
  if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || check_status(H5Sis_regular_hyperslab(space)) == 0) return {};
  const std::size_t rank = check_status(H5Sget_simple_extent_ndims(space));
  UnlimitedSelection selection;
  for (auto* values : {&selection.start_, &selection.stride_, &selection.count_, &selection.block_}) {
    values->resize(rank);
  }
  check_status(H5Sget_regular_hyperslab(space, selection.start_.data(), selection.stride_.data(),
                                        selection.count_.data(), selection.block_.data()));
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (selection.block_[axis] == H5S_UNLIMITED) {
      selection.block_[axis] = 1;
      selection.stride_[axis] = 1;
    } else if (selection.count_[axis] != H5S_UNLIMITED) {
      continue;
    }
    selection.axis_ = axis;
    return selection;
  }
  return {};
}

std::uint64_t UnlimitedSelection::count_slices(std::uint64_t length) const {
  if (length <= start_[axis_]) return 0;
  const std::uint64_t span = length - start_[axis_];
  return span / stride_[axis_] * block_[axis_] + std::min<std::uint64_t>(span % stride_[axis_], block_[axis_]);
}

std::uint64_t UnlimitedSelection::compute_length(std::uint64_t slice_count) const {
  if (slice_count == 0) return 0;
  const std::uint64_t last = slice_count - 1;
  return start_[axis_] + last / block_[axis_] * stride_[axis_] + last % block_[axis_] + 1;
}

OwnedId UnlimitedSelection::select_slices(const std::vector<std::uint64_t>& shape, std::uint64_t first_block,
                                          std::uint64_t slice_count) const {
  OwnedId space = make_space(shape);
  std::vector<hsize_t> start = start_;
  std::vector<hsize_t> count = count_;
  std::vector<hsize_t> block = block_;
  start[axis_] += first_block * stride_[axis_];
  count[axis_] = slice_count / block_[axis_];
  check_status(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), stride_.data(), count.data(), block.data()));
  if (slice_count % block_[axis_] == 0) return space;
  start[axis_] += count[axis_] * stride_[axis_];
  count[axis_] = 1;
  block[axis_] = slice_count % block_[axis_];
  check_status(H5Sselect_hyperslab(space, H5S_SELECT_OR, start.data(), stride_.data(), count.data(), block.data()));
  return space;
}

}  // namespace rekindle::hdf5
