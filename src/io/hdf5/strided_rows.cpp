#include <cstring>
#include <rekindle/error.hpp>
#include <utility>

#include "io/file_system/open_file.hpp"
#include "io/hdf5/buffer.hpp"
#include "io/hdf5/stored_rows.hpp"

namespace rekindle::hdf5 {
namespace {

/// Runs shorter than this are copied from a window of this size, so that neighbours share one system call.
constexpr std::size_t window_capacity = 16 << 10;

class StridedRows : public StoredRows {
 public:
  explicit StridedRows(const Part& part) : part_(part), strides_(part.array->strides), file_(part.file) {}

  const std::byte* read(std::uint64_t first_row, std::uint64_t rows) override {
    axes_ = part_.select_rows(first_row, rows);
    std::uint64_t offset = part_.array->offset;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) offset += axes_[axis].first * strides_[axis];
    // The trailing axes whose selected elements are adjacent in the file form one run.
    run_bytes_ = get_size_bytes(part_.element);
    while (!axes_.empty() && (axes_.back().count == 1 || get_step_bytes(axes_.size() - 1) == run_bytes_)) {
      run_bytes_ *= axes_.back().count;
      axes_.pop_back();
    }
    next_target_ = rows_.reserve(rows * part_.stored_row_bytes);
    gather_runs(0, offset);
    return rows_.data();
  }

 private:
  std::uint64_t get_step_bytes(std::size_t axis) const { return axes_[axis].step * strides_[axis]; }

  void gather_runs(std::size_t axis, std::uint64_t offset) {
    if (axis == axes_.size()) return copy_run(offset);
    for (std::uint64_t position = 0; position < axes_[axis].count; ++position) {
      gather_runs(axis + 1, offset + position * get_step_bytes(axis));
    }
  }

  void copy_run(std::uint64_t offset) {
    std::byte* const target = std::exchange(next_target_, next_target_ + run_bytes_);
    const bool uses_window = !axes_.empty() && get_step_bytes(axes_.size() - 1) < window_capacity;
    if (!uses_window) {
      read_at_least_run(offset, target, run_bytes_);
      return;
    }
    if (offset < window_offset_ || offset + run_bytes_ > window_offset_ + window_bytes_) {
      window_bytes_ = read_at_least_run(offset, window_.reserve(window_capacity), window_capacity);
      window_offset_ = offset;
    }
    std::memcpy(target, window_.data() + (offset - window_offset_), run_bytes_);
  }

  std::size_t read_at_least_run(std::uint64_t offset, std::byte* target, std::size_t capacity) const {
    const std::size_t bytes = file_.read(offset, reinterpret_cast<char*>(target), capacity);
    if (bytes < run_bytes_) throw InputError(part_.file.path + ": the file is truncated");
    return bytes;
  }

  const Part& part_;
  const std::vector<std::uint64_t>& strides_;
  detail::OpenFile file_;
  std::vector<Axis> axes_;  ///< those outside a run
  std::size_t run_bytes_ = 0;
  Buffer rows_;
  std::byte* next_target_ = nullptr;
  Buffer window_;
  std::uint64_t window_offset_ = 0;
  std::size_t window_bytes_ = 0;
};

}  // namespace

std::unique_ptr<StoredRows> open_strided_rows(const Part& part) { return std::make_unique<StridedRows>(part); }

}  // namespace rekindle::hdf5
