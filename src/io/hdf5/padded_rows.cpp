#include <algorithm>
#include <cstring>

#include "io/hdf5/buffer.hpp"
#include "io/hdf5/stored_rows.hpp"

namespace rekindle::hdf5 {
namespace {

/// Reads the elements that are stored, and supplies the fill value for the rest.
class PaddedRows : public StoredRows {
 public:
  PaddedRows(const Part& part, const std::string& dataset)
      : part_(part), stored_part_(part), element_bytes_(get_size_bytes(part.element)) {
    stored_part_.padding.reset();
    stored_part_.stored_row_bytes = element_bytes_;
    for (std::size_t axis = 0; axis < part.axes.size(); ++axis) {
      stored_part_.axes[axis].count = part.axes[axis].count_below(part.storage.front().shape[axis]);
      if (axis > 0) stored_part_.stored_row_bytes *= stored_part_.axes[axis].count;
    }
    if (stored_part_.get_row_count() > 0 && stored_part_.stored_row_bytes > 0)
      stored_ = open_stored_rows(stored_part_, dataset);
  }

  const std::byte* read(std::uint64_t first_row, std::uint64_t rows) override {
    const std::uint64_t stored_rows = stored_ && first_row < stored_part_.get_row_count()
                                          ? std::min(rows, stored_part_.get_row_count() - first_row)
                                          : 0;
    const std::byte* source = stored_rows > 0 ? stored_->read(first_row, stored_rows) : nullptr;
    if (stored_rows == rows && stored_part_.stored_row_bytes == part_.stored_row_bytes) return source;
    fill_rows(rows);
    if (stored_rows > 0)
      copy_items(0, stored_rows, source, stored_part_.stored_row_bytes, rows_.data(), part_.stored_row_bytes);
    return rows_.data();
  }

 private:
  void fill_rows(std::uint64_t row_count) {
    const char* const text = part_.padding->c_str();
    const void* const element = part_.element.kind == Kind::text_pointer ? static_cast<const void*>(&text) : text;
    const std::size_t bytes = row_count * part_.stored_row_bytes;
    std::memcpy(rows_.reserve(bytes), element, element_bytes_);
    repeat_first_element({rows_.data(), bytes}, element_bytes_);
  }

  /// Copies `count` items of `axis`, each of which takes `source_bytes` in the source and `target_bytes` in the target.
  void copy_items(std::size_t axis, std::uint64_t count, const std::byte* source, std::size_t source_bytes,
                  std::byte* target, std::size_t target_bytes) const {
    if (source_bytes == target_bytes) {
      std::memcpy(target, source, count * source_bytes);
      return;
    }
    const std::uint64_t inner_count = stored_part_.axes[axis + 1].count;
    for (std::uint64_t index = 0; index < count; ++index) {
      copy_items(axis + 1, inner_count, source + index * source_bytes, source_bytes / inner_count,
                 target + index * target_bytes, target_bytes / part_.axes[axis + 1].count);
    }
  }

  const Part& part_;
  Part stored_part_;
  std::size_t element_bytes_;
  std::unique_ptr<StoredRows> stored_;  ///< null if no selected element is stored
  Buffer rows_;
};

}  // namespace

std::unique_ptr<StoredRows> open_padded_rows(const Part& part, const std::string& dataset) {
  return std::make_unique<PaddedRows>(part, dataset);
}

}  // namespace rekindle::hdf5
