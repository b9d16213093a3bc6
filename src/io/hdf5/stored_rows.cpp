#include "io/hdf5/stored_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <rekindle/error.hpp>

#include "io/file_system/open_file.hpp"
#include "io/hdf5/buffer.hpp"
#include "io/hdf5/chunk_filters.hpp"
#include "io/hdf5/codecs.hpp"
#include "io/hdf5/datatype.hpp"
#include "io/hdf5/input.hpp"
#include "io/hdf5/list_format.hpp"

namespace rekindle::hdf5 {
namespace {

/// Evenly spaced runs of bytes.
struct StridedCopy {
  const std::byte* from;
  std::byte* to;
  std::size_t from_stride;
  std::size_t to_stride;
  std::size_t count;

  /// Chunks are often a few elements wide, so short runs get copies of a compile-time size.
  void copy(std::size_t bytes) const {
    if (from_stride == bytes && to_stride == bytes) {
      std::memcpy(to, from, count * bytes);
      return;
    }
    switch (bytes) {
      case 2: return copy_each(std::integral_constant<std::size_t, 2>());
      case 4: return copy_each(std::integral_constant<std::size_t, 4>());
      case 8: return copy_each(std::integral_constant<std::size_t, 8>());
      case 16: return copy_each(std::integral_constant<std::size_t, 16>());
      default: return copy_each(bytes);
    }
  }

  template <class Size>
  void copy_each(Size bytes) const {
    for (StridedCopy remaining = *this; remaining.count > 0;
         --remaining.count, remaining.from += remaining.from_stride, remaining.to += remaining.to_stride) {
      std::memcpy(remaining.to, remaining.from, bytes);
    }
  }
};

/// The caller holds a `LibraryLock`.
OpenDataset open_root_dataset(const Part& part, std::string subject) {
  const StoredDataset& root = part.storage.front();
  OpenDataset source{.dataset = open_dataset(root.path, root.name), .subject = std::move(subject)};
  source.element = make_element_type(OwnedId(H5Dget_type(source.dataset)));
  return source;
}

/// Chunks are fetched as they are stored, and decoded and laid out here, outside the library's lock.
class ChunkedRows : public StoredRows {
 public:
  /// If `index` is not null, `source` needs only its subject: the dataset is opened if a chunk is unwritten.
  ChunkedRows(const Part& part, OpenDataset source, std::vector<ChunkFilters::Stage> filter_stages,
              const ChunkIndex* index)
      : part_(part),
        source_(std::move(source)),
        index_(index),
        chunk_shape_(part.chunk_shape),
        filters_(std::move(filter_stages)),
        element_bytes_(get_size_bytes(part.element)),
        origin_(chunk_shape_.size()),
        overlap_(chunk_shape_.size()),
        chunk_strides_(chunk_shape_.size(), element_bytes_),
        row_strides_(chunk_shape_.size(), element_bytes_) {
    for (std::size_t axis = get_rank() - 1; axis > 0; --axis) {
      chunk_strides_[axis - 1] = chunk_strides_[axis] * chunk_shape_[axis];
      row_strides_[axis - 1] = row_strides_[axis] * part.axes[axis].count;
      chunks_hold_rows_ &= part.axes[axis].first == 0 && part.axes[axis].step == 1;
      chunks_hold_rows_ &= part.axes[axis].count == chunk_shape_[axis];
    }
  }

  const std::byte* read(std::uint64_t first_row, std::uint64_t rows) override {
    axes_ = part_.select_rows(first_row, rows);
    const std::uint64_t row_in_chunk = axes_[0].first % chunk_shape_[0];
    if (chunks_hold_rows_ && axes_[0].step == 1 && row_in_chunk + rows <= chunk_shape_[0]) {
      origin_[0] = axes_[0].first - row_in_chunk;
      load_chunk();
      return chunk_.data() + row_in_chunk * chunk_strides_[0];
    }
    rows_.reserve(rows * part_.stored_row_bytes);
    visit_chunks(0);
    return rows_.data();
  }

 private:
  /// Positions in an axis's selection.
  struct Overlap {
    std::uint64_t begin;
    std::uint64_t end;
  };

  std::size_t get_rank() const { return chunk_shape_.size(); }

  /// Loads each chunk that holds a selected element, and no other.
  void visit_chunks(std::size_t axis) {
    if (axis == get_rank()) {
      load_chunk();
      return copy_overlap(0, chunk_.data(), rows_.data());
    }
    for (std::uint64_t position = 0; position < axes_[axis].count; position = overlap_[axis].end) {
      origin_[axis] = axes_[axis].get_index(position) / chunk_shape_[axis] * chunk_shape_[axis];
      overlap_[axis] = {position, axes_[axis].count_below(origin_[axis] + chunk_shape_[axis])};
      visit_chunks(axis + 1);
    }
  }

  std::size_t get_chunk_offset(std::size_t axis) const {
    return (axes_[axis].get_index(overlap_[axis].begin) - origin_[axis]) * chunk_strides_[axis];
  }

  void copy_overlap(std::size_t axis, const std::byte* from, std::byte* to) const {
    StridedCopy runs{.from = from + get_chunk_offset(axis),
                     .to = to + overlap_[axis].begin * row_strides_[axis],
                     .from_stride = axes_[axis].step * chunk_strides_[axis],
                     .to_stride = row_strides_[axis],
                     .count = overlap_[axis].end - overlap_[axis].begin};
    const std::size_t inner = axis + 1;
    if (inner == get_rank() || chunks_hold_rows_) return runs.copy(row_strides_[axis]);
    if (inner + 1 == get_rank() && axes_[inner].step == 1) {
      runs.from += get_chunk_offset(inner);
      runs.to += overlap_[inner].begin * element_bytes_;
      return runs.copy((overlap_[inner].end - overlap_[inner].begin) * element_bytes_);
    }
    for (std::size_t run = 0; run < runs.count; ++run) {
      copy_overlap(inner, runs.from + run * runs.from_stride, runs.to + run * runs.to_stride);
    }
  }

  /// Reads the stored bytes of the chunk at `origin_` into `chunk_`, and returns their count, which is 0 if there are
  /// none.
  std::size_t fetch_chunk(std::size_t chunk_bytes, std::uint32_t& skipped_filters) {
    if (index_ != nullptr) {
      const ChunkLocation& location = index_->locations[get_chunk_number(part_, origin_)];
      if (!file_) file_.emplace(part_.file);
      skipped_filters = location.skipped_filters;
      std::byte* target = chunk_.reserve(std::max<std::size_t>(location.size_bytes, chunk_bytes));
      return file_->read(location.offset, reinterpret_cast<char*>(target), location.size_bytes);
    }
    const LibraryLock lock;
    hsize_t stored_bytes = 0;
    if (H5Dget_chunk_storage_size(source_.dataset, origin_.data(), &stored_bytes) < 0 || stored_bytes == 0) return 0;
    std::byte* target = chunk_.reserve(std::max<std::size_t>(stored_bytes, chunk_bytes));
#if H5_VERSION_GE(2, 0, 0)
    std::size_t capacity = stored_bytes;
    check_status(H5Dread_chunk2(source_.dataset, H5P_DEFAULT, origin_.data(), &skipped_filters, target, &capacity),
                 source_.subject);
#else
    check_status(H5Dread_chunk(source_.dataset, H5P_DEFAULT, origin_.data(), &skipped_filters, target),
                 source_.subject);
#endif
    return stored_bytes;
  }

  void load_chunk() {
    const std::size_t chunk_bytes = chunk_shape_[0] * chunk_strides_[0];
    std::uint32_t skipped_filters = 0;
    const std::size_t stored_bytes = fetch_chunk(chunk_bytes, skipped_filters);
    if (stored_bytes == 0) return load_unwritten_chunk(chunk_bytes);
    if (!filters_.decode(chunk_, stored_bytes, skipped_filters, chunk_bytes)) {
      throw InputError(fmt::format("{} is damaged: the chunk at {} fails its checksum or does not inflate",
                                   source_.subject, format_shape(origin_)));
    }
  }

  /// Reading its first element gives the fill value, or an error if the chunk is lost rather than unwritten.
  void load_unwritten_chunk(std::size_t chunk_bytes) {
    const LibraryLock lock;
    if (source_.dataset < 0) source_ = open_root_dataset(part_, source_.subject);
    std::byte* chunk = chunk_.reserve(chunk_bytes);
    std::memset(chunk, 0, element_bytes_);
    const OwnedId first_element(H5Dget_space(source_.dataset));
    check_status(H5Sselect_elements(first_element, H5S_SELECT_SET, 1, origin_.data()));
    check_status(H5Dread(source_.dataset, source_.element.type, OwnedId(H5Screate(H5S_SCALAR)), first_element,
                         H5P_DEFAULT, chunk),
                 source_.subject + " is damaged");
    repeat_first_element({chunk, chunk_bytes}, element_bytes_);
  }

  const Part& part_;
  OpenDataset source_;
  const ChunkIndex* index_;
  std::optional<detail::OpenFile> file_;
  const std::vector<std::uint64_t>& chunk_shape_;
  ChunkFilters filters_;
  std::size_t element_bytes_;
  std::vector<hsize_t> origin_;
  std::vector<Overlap> overlap_;
  std::vector<std::size_t> chunk_strides_;
  std::vector<std::size_t> row_strides_;
  bool chunks_hold_rows_ = true;
  std::vector<Axis> axes_;
  Buffer chunk_;
  Buffer rows_;
};

}  // namespace

std::unique_ptr<StoredRows> open_stored_rows(const Part& part, const std::string& dataset, const ChunkIndex& index) {
  if (part.array) return open_strided_rows(part);
  if (part.padding) return open_padded_rows(part, dataset);
  const StoredDataset& root = part.storage.front();
  std::string subject = root.path + ":" + dataset;
  if (!index.locations.empty())
    return std::make_unique<ChunkedRows>(part, OpenDataset{.subject = std::move(subject)}, index.filter_stages, &index);
  part.check_unchanged();
  const LibraryLock lock;
  OpenDataset source = open_root_dataset(part, std::move(subject));
  if (!part.chunk_shape.empty() && !root.is_virtual && source.element.as_stored) {
    if (auto filter_stages = ChunkFilters::read_stages(source.dataset))
      return std::make_unique<ChunkedRows>(part, std::move(source), std::move(*filter_stages), nullptr);
  }
  prepare_filters(source.dataset);
  return open_library_rows(part, std::move(source));
}

}  // namespace rekindle::hdf5
