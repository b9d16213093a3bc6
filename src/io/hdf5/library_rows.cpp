#include <array>
#include <cstring>
#include <rekindle/error.hpp>

#include "io/hdf5/buffer.hpp"
#include "io/hdf5/codecs.hpp"
#include "io/hdf5/input.hpp"
#include "io/hdf5/selection.hpp"
#include "io/hdf5/stored_rows.hpp"

namespace rekindle::hdf5 {
namespace {

/// Each read of a virtual dataset opens and closes its sources, so that it needs one descriptor for any number of them.
constexpr std::uint64_t virtual_read_bytes = 16 << 20;

/// Stops the library from clipping or rounding an integer that it converts, as from the type of a virtual source.
struct IntegerGuard {
  bool round_integers = false;
  std::string error;
};

H5T_conv_ret_t guard_integer(H5T_conv_except_t exception, hid_t source_type, hid_t target_type, void* source,
                             void* /*target*/, void* data) {
  auto& guard = *static_cast<IntegerGuard*>(data);
  if (H5Tget_class(source_type) != H5T_INTEGER) return H5T_CONV_UNHANDLED;
  if (exception != H5T_CONV_EXCEPT_PRECISION) {
    guard.error = "a stored integer does not fit the type that it is read as";
    return H5T_CONV_ABORT;
  }
  // The library also reports negative integers that convert exactly.
  std::array<long double, 4> value{};
  const std::size_t source_bytes = H5Tget_size(source_type);
  if (guard.round_integers || source_bytes > sizeof value) return H5T_CONV_UNHANDLED;
  std::memcpy(value.data(), source, source_bytes);
  if (H5Tconvert(source_type, H5T_NATIVE_LDOUBLE, 1, value.data(), nullptr, H5P_DEFAULT) < 0) return H5T_CONV_ABORT;
  const std::size_t target_bytes = H5Tget_size(target_type);
  const double rounded = target_bytes == sizeof(float) ? static_cast<float>(value[0]) : static_cast<double>(value[0]);
  if (rounded == value[0]) return H5T_CONV_UNHANDLED;
  guard.error = describe_inexact_integer(value[0], target_bytes);
  return H5T_CONV_ABORT;
}

class LibraryRows : public StoredRows {
 public:
  LibraryRows(const Part& part, OpenDataset root)
      : part_(part), root_(std::move(root)), guard_{part.conversion.round_integers} {
    check_status(H5Pset_type_conv_cb(transfer_, guard_integer, &guard_));
  }
  ~LibraryRows() override { free_strings(); }

  std::uint64_t get_preferred_read_bytes() const override {
    return part_.storage.front().is_virtual ? virtual_read_bytes : 0;
  }

  const std::byte* read(std::uint64_t first_row, std::uint64_t rows) override {
    free_strings();
    // The library does not assign unwritten elements if the dataset has no fill value.
    std::memset(buffer_.reserve(rows * part_.stored_row_bytes), 0, rows * part_.stored_row_bytes);
    std::vector<hsize_t> first;
    std::vector<hsize_t> step;
    std::vector<hsize_t> count;
    for (const Axis& axis : part_.select_rows(first_row, rows)) {
      first.push_back(axis.first);
      step.push_back(axis.step);
      count.push_back(axis.count);
    }
    const LibraryLock lock;
    const StoredDataset& root = part_.storage.front();
    const OwnedId selected = make_space(root.shape);
    if (!root.shape.empty()) {
      check_status(H5Sselect_hyperslab(selected, H5S_SELECT_SET, first.data(), step.data(), count.data(), nullptr));
    }
    memory_space_ = OwnedId(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
    if (root.is_virtual) {
      run_with_subject(root_.subject, [&] { read_virtual(root, selected, memory_space_); });
    } else {
      read_selection(root_.dataset, root_.subject, selected, memory_space_);
    }
    return buffer_.data();
  }

 private:
  void read_selection(hid_t dataset, const std::string& subject, hid_t file_space, hid_t memory_space) {
    if (H5Dread(dataset, root_.element.type, memory_space, file_space, transfer_, buffer_.data()) >= 0) return;
    if (!guard_.error.empty()) throw InputError(subject + ": " + guard_.error);
    throw_library_error(subject + " is damaged or cannot be read");
  }

  void read_virtual(const StoredDataset& stored, hid_t file_space, hid_t memory_space) {
    const hid_t type = root_.element.type;
    const bool is_zeroed = &stored == part_.storage.data() || has_pointers_;
    if (!stored.fill_value.empty() || !is_zeroed) {
      const void* const fill_value = stored.fill_value.empty() ? nullptr : stored.fill_value.data();
      check_status(H5Dfill(fill_value, type, buffer_.data(), type, memory_space));
    }
    const SelectionBounds bounds = get_selection_bounds(file_space);
    for (const VirtualMapping& mapping : stored.mappings) {
      if (!stored.shape.empty() && (mapping.end_row <= bounds.begin[0] || mapping.begin_row >= bounds.end[0])) continue;
      const OwnedId virtual_space = decode_space(mapping.virtual_space);
      const OwnedId target_space(H5Sselect_project_intersection(file_space, memory_space, virtual_space));
      if (check_status(H5Sget_select_npoints(target_space)) == 0) continue;
      const OwnedId source_space(
          H5Sselect_project_intersection(virtual_space, decode_space(mapping.source_space), file_space));
      read_source(part_.storage[mapping.source_index], source_space, target_space);
    }
  }

  void read_source(const StoredDataset& source, hid_t file_space, hid_t memory_space) {
    source.check_unchanged();
    if (source.is_virtual) return read_virtual(source, file_space, memory_space);
    const OwnedId dataset = open_dataset(source.path, source.name);
    prepare_filters(dataset);
    read_selection(dataset, "its virtual source " + source.path + ":" + source.name, file_space, memory_space);
    source.check_unchanged();
  }

  void free_strings() {
    if (memory_space_ < 0 || !has_pointers_) return;
    const LibraryLock lock;
    H5Treclaim(root_.element.type, memory_space_, H5P_DEFAULT, buffer_.data());
    memory_space_ = OwnedId();
  }

  const Part& part_;
  OpenDataset root_;
  IntegerGuard guard_;
  OwnedId transfer_{H5Pcreate(H5P_DATASET_XFER)};
  bool has_pointers_ = has_text_pointers(root_.element.layout);
  OwnedId memory_space_;
  Buffer buffer_;
};

}  // namespace

std::unique_ptr<StoredRows> open_library_rows(const Part& part, OpenDataset root) {
  const LibraryLock lock;
  return std::make_unique<LibraryRows>(part, std::move(root));
}

}  // namespace rekindle::hdf5
