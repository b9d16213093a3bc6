#include "io/hdf5/splits.hpp"

#include <algorithm>
#include <array>
#include <rekindle/partitioning.hpp>

#include "io/file_system/file_split.hpp"

namespace rekindle::hdf5 {
namespace {

/// Appends the splits of one part.
class PartSplitter {
 public:
  PartSplitter(const Part& part, bool may_divide_rows, std::vector<Split>& splits)
      : part_(part), may_divide_rows_(may_divide_rows), splits_(splits) {}

  /// Appends `split_count` splits, or fewer if the part has too few chunks or records.
  void append_splits(std::size_t split_count) { split_axis({part_.first_row, 0, part_.axes}, 0, split_count); }

 private:
  /// `slab` selects one index of each axis before `axis`, and all of the others.
  void split_axis(const Split& slab, std::size_t axis, std::size_t split_count) {
    const Axis& indices = part_.axes[axis];
    const std::uint64_t band_length = get_band_length(axis);
    // Consecutive splits within one index of this axis would each decompress the chunks that it shares with others.
    const bool shares_chunks = indices.count > 1 && indices.step < band_length;
    if (split_count > indices.count && !shares_chunks && can_divide(axis + 1)) {
      for (std::uint64_t index = 0; index < indices.count; ++index) {
        split_axis(narrow(slab, axis, index, index + 1), axis + 1,
                   slice_start(split_count, index + 1, indices.count) - slice_start(split_count, index, indices.count));
      }
      return;
    }
    std::uint64_t begin = 0;
    for (std::size_t index = 1; index <= split_count; ++index) {
      const std::uint64_t end = indices.find_band_boundary(slice_start(indices.count, index, split_count), band_length);
      if (end == begin) continue;
      Split& split = splits_.emplace_back(narrow(slab, axis, begin, end));
      if (split.axes == part_.axes) split.axes.clear();
      begin = end;
    }
  }

  /// Keeps the positions from `begin` to `end` of `axis`.
  Split narrow(Split slab, std::size_t axis, std::uint64_t begin, std::uint64_t end) const {
    if (axis == 0) return {part_.first_row + begin, part_.first_row + end, std::move(slab.axes)};
    slab.axes[axis] = {part_.axes[axis].get_index(begin), end - begin, part_.axes[axis].step};
    return slab;
  }

  std::uint64_t get_band_length(std::size_t axis) const {
    if (axis == 0) return part_.band_height;
    return part_.chunk_shape.empty() ? 1 : part_.chunk_shape[axis];
  }

  /// False if a record spans several indices of `axis`, as a NetCDF string does on the last axis.
  bool can_divide(std::size_t axis) const {
    if (!may_divide_rows_ || axis == part_.axes.size()) return false;
    std::uint64_t index_bytes = get_size_bytes(part_.element);
    for (std::size_t inner = axis + 1; inner < part_.axes.size(); ++inner) index_bytes *= part_.axes[inner].count;
    return index_bytes % part_.conversion.from_bytes == 0;
  }

  const Part& part_;
  bool may_divide_rows_;
  std::vector<Split>& splits_;
};

std::vector<Split> plan_default_splits(const Plan& plan, std::size_t record_bytes) {
  // Counting a smaller number as a double gives datasets of one shape the same partitions, so that they can be zipped.
  const std::uint64_t min_row_bytes = record_bytes == 0 ? 0 : plan.row_bytes / record_bytes * sizeof(double);
  std::vector<std::uint64_t> sizes;
  sizes.reserve(plan.parts.size());
  for (const Part& part : plan.parts) {
    const std::uint64_t row_bytes = std::max({part.stored_row_bytes, plan.row_bytes, min_row_bytes, std::uint64_t{1}});
    sizes.push_back(compute_product(std::array{part.get_row_count(), row_bytes}));
  }
  const std::vector<std::size_t> counts = detail::allocate_default_partitions(sizes);
  std::vector<Split> splits;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const Part& part = plan.parts[index];
    if (counts[index] == 0) {
      splits.back().end_row += part.get_row_count();
    } else {
      PartSplitter(part, record_bytes > 0, splits).append_splits(counts[index]);
    }
  }
  return splits;
}

bool has_no_rows(const Split& split) { return split.begin_row == split.end_row; }

/// Divides the rows of all files evenly, as far as chunks allow. Some splits may be empty.
std::vector<Split> split_rows_evenly(const Plan& plan, std::size_t partition_count) {
  std::vector<std::uint64_t> row_boundaries{0};
  for (std::size_t index = 1; index <= partition_count; ++index) {
    std::uint64_t boundary = slice_start(plan.rows, index, partition_count);
    if (boundary < plan.rows) {
      const Part& part = plan.find_part(boundary);
      boundary = part.first_row + part.find_band_boundary(boundary - part.first_row);
    }
    row_boundaries.push_back(boundary);
  }
  return make_row_splits(row_boundaries);
}

/// Returns up to `partition_count` splits, which must be at least the number of parts.
std::vector<Split> split_within_rows(const Plan& plan, std::size_t partition_count) {
  const auto count_extra_splits = [&](std::uint64_t end_row) {
    return slice_start(partition_count - plan.parts.size(), end_row, plan.rows);
  };
  std::vector<Split> splits;
  for (const Part& part : plan.parts) {
    PartSplitter(part, true, splits)
        .append_splits(1 + count_extra_splits(part.first_row + part.get_row_count()) -
                       count_extra_splits(part.first_row));
  }
  return splits;
}

}  // namespace

std::vector<Split> make_row_splits(const std::vector<std::uint64_t>& row_boundaries) {
  std::vector<Split> splits;
  for (std::size_t index = 1; index < row_boundaries.size(); ++index)
    splits.push_back({row_boundaries[index - 1], row_boundaries[index]});
  return splits;
}

std::vector<Split> plan_splits(const Plan& plan, std::size_t partition_count, std::size_t record_bytes) {
  if (plan.rows == 0) return std::vector<Split>(std::max<std::size_t>(partition_count, 1));
  const bool is_legacy = detail::uses_legacy_partition_counts();
  if (partition_count == 0 && !is_legacy) return plan_default_splits(plan, record_bytes);
  if (partition_count == 0) {
    auto splits = split_rows_evenly(plan, default_partitions(compute_product(std::array{plan.rows, plan.row_bytes})));
    std::erase_if(splits, has_no_rows);
    return splits;
  }

  std::vector<Split> row_splits = split_rows_evenly(plan, partition_count);
  const std::size_t used_count = partition_count - std::ranges::count_if(row_splits, has_no_rows);
  if (is_legacy || record_bytes == 0 || used_count == partition_count || plan.parts.size() > partition_count)
    return row_splits;
  std::vector<Split> splits = split_within_rows(plan, partition_count);
  const auto has_whole_rows = [](const Split& split) { return split.axes.empty(); };
  if (splits.size() <= used_count || std::ranges::all_of(splits, has_whole_rows)) return row_splits;
  splits.resize(partition_count);
  return splits;
}

}  // namespace rekindle::hdf5
