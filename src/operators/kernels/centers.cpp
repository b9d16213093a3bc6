// Labelling rows with their nearest centres, and the step of Lloyd's algorithm that adds them up.
#include <algorithm>
#include <bit>
#include <cmath>

#include <rekindle/error.hpp>
#include <rekindle/kernels.hpp>

#include "operators/kernels/common.hpp"
#include "operators/kernels/distance_filters.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/kernels/centers.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "operators/kernels/search-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rekindle::kernels::HWY_NAMESPACE {
namespace {

/// Reads all the labels before it writes: many CPUs delay a load until the addresses of earlier stores are known.
template <std::size_t Count>
HWY_INLINE void add_rows(const RowView* rows, const Lead* leads, std::size_t width, double* sums,
                         std::int64_t* counts) {
  const double* sources[Count];
  double* targets[Count];
  std::uint32_t labels[Count];
  HWY_UNROLL(8)
  for (std::size_t row = 0; row < Count; ++row) {
    check_size("nearest centres: a row", rows[row].size(), width);
    sources[row] = rows[row].data();
    labels[row] = leads[row].label;
    targets[row] = sums + labels[row] * hwy::RoundUpTo(width, half);
  }
  HWY_UNROLL(8)
  for (const std::uint32_t label : labels) ++counts[label];
  const auto add = [&](std::size_t column, auto load) HWY_ATTR {
    HWY_UNROLL(8)
    for (std::size_t row = 0; row < Count; ++row) {
      hn::Store(hn::Add(hn::Load(doubles, targets[row] + column), load(sources[row] + column)), doubles,
                targets[row] + column);
    }
  };
  std::size_t column = 0;
  HWY_UNROLL(2)
  for (; column + half <= width; column += half)
    add(column, [](const double* cells) HWY_ATTR { return hn::LoadU(doubles, cells); });
  if (column < width)
    add(column, [&](const double* cells) HWY_ATTR { return hn::LoadN(doubles, cells, width - column); });
}

constexpr std::size_t max_run_rows = 1024;

/// Decreases the margins in `leads`, and lists the rows whose margin is no longer positive. Returns their count.
HWY_INLINE std::size_t find_unresolved_rows(std::span<Lead> leads, std::span<const float> margin_decrements,
                                            std::uint32_t* unresolved) {
  constexpr float shrink = 1 - 0x1p-22F;  // exceeds the rounding error of each subtraction
  const auto invalid_label = static_cast<std::uint32_t>(margin_decrements.size() - 1);
  std::size_t count = 0;
  for (std::size_t start = 0; start < leads.size(); start += 64) {
    std::uint64_t unresolved_mask = 0;
    for (std::size_t offset = 0; offset < 64 * sizeof(Lead); offset += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(&leads[start]) + max_run_rows * sizeof(Lead) + offset, 1, 2);
    for (std::size_t row = std::min(leads.size(), start + 64); row-- > start;) {
      Lead& lead = leads[row];
      lead.margin = lead.margin * shrink - margin_decrements[std::min(lead.label, invalid_label)];
      unresolved_mask = 2 * unresolved_mask + !(lead.margin > 0);
    }
    for (; unresolved_mask != 0; unresolved_mask &= unresolved_mask - 1)
      unresolved[count++] = start + std::countr_zero(unresolved_mask);
  }
  return count;
}

/// Alternates between searching a tile of unresolved rows and adding all rows before the next tile, while cached.
HWY_INLINE void add_run(Search& search, Rows rows, std::span<Lead> leads, std::span<const std::uint32_t> unresolved,
                        std::size_t width, double* sums, std::int64_t* counts) {
  for (std::size_t added = 0; added < rows.size();) {
    const auto selected = unresolved.first(std::min(unresolved.size(), tile_rows));
    unresolved = unresolved.subspan(selected.size());
    const std::size_t end = unresolved.empty() ? rows.size() : unresolved.front() / 4 * 4;
    if (!selected.empty()) {
      RowView tile[tile_rows];
      for (std::size_t i = 0; i < selected.size(); ++i) tile[i] = rows[selected[i]];
      const auto labels = search.label_tile({tile, selected.size()}, end - added);
      for (std::size_t i = 0; i < selected.size(); ++i) leads[selected[i]] = {labels[i], search.get_margin(i)};
    }
    const bool needs_prefetch = end - added > 4 * tile_rows;
    for (; added + 4 <= end; added += 4) {
      if (needs_prefetch) prefetch_after(rows[added].data(), 4 * (width + 1) * sizeof(double));
      add_rows<4>(&rows[added], &leads[added], width, sums, counts);
    }
    for (; added < end; ++added) add_rows<1>(&rows[added], &leads[added], width, sums, counts);
  }
}

void copy_matrix(const double* source, std::size_t source_stride, double* target, std::size_t target_stride,
                 std::size_t row_count, std::size_t width) {
  if (source_stride == target_stride) {
    std::copy_n(source, row_count * source_stride, target);
    return;
  }
  for (std::size_t row = 0; row < row_count; ++row)
    std::copy_n(source + row * source_stride, width, target + row * target_stride);
}

}  // namespace

void nearest_centers_impl(Rows rows, const Centers& centers, std::uint32_t* out) {
  for (Search search(centers); !rows.empty();) {
    const auto labels = search.label_tile(rows);
    out = std::ranges::copy(labels, out).out;
    rows = rows.subspan(labels.size());
  }
}

void add_to_nearest_impl(Rows rows, const Centers& centers, std::span<const float> margin_decrements, Lead* leads,
                         double* sums, std::int64_t* counts) {
  const std::size_t width = centers.width();
  // Stores that straddle cache lines would take as long as the search, so work on an aligned copy of the sums.
  const std::size_t stride = hwy::RoundUpTo(width, half);
  thread_local hwy::AlignedVector<double> buffer;
  buffer.resize(centers.size() * stride);
  double* aligned = buffer.data();
  copy_matrix(sums, width, aligned, stride, centers.size(), width);

  Search search(centers);
  std::uint32_t unresolved[max_run_rows];
  for (std::size_t start = 0; start < rows.size(); start += max_run_rows) {
    const std::span run(leads + start, std::min(rows.size() - start, max_run_rows));
    const std::size_t count = find_unresolved_rows(run, margin_decrements, unresolved);
    add_run(search, rows.subspan(start, run.size()), run, {unresolved, count}, width, aligned, counts);
  }
  copy_matrix(aligned, stride, sums, width, centers.size(), width);
}

}  // namespace rekindle::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rekindle::kernels {

HWY_EXPORT(nearest_centers_impl);
HWY_EXPORT(add_to_nearest_impl);

Centers::Centers(std::vector<double> coordinates, std::size_t width)
    : coordinates_(std::move(coordinates)), width_(width) {
  if (width == 0 || coordinates_.empty() || coordinates_.size() % width != 0) {
    throw InputError("Centers: the size of coordinates, " + std::to_string(coordinates_.size()) +
                     ", is not a positive multiple of width, " + std::to_string(width));
  }
  if (!std::ranges::all_of(coordinates_, [](double value) { return std::isfinite(value); })) {
    throw InputError("Centers: a coordinate is NaN or infinite");
  }
  filters_ = std::make_shared<const DistanceFilters>(coordinates_, width);
}

void nearest_centers(Rows rows, const Centers& centers, std::span<std::uint32_t> labels) {
  if (centers.size() == 0) throw InputError("nearest_centers: there are no centres");
  check_size("nearest_centers: the list of labels", labels.size(), rows.size());
  HWY_DYNAMIC_DISPATCH(nearest_centers_impl)(rows, centers, labels.data());
}

void add_to_nearest(Rows rows, const Centers& centers, std::span<double> sums, std::span<std::int64_t> counts) {
  std::vector<Lead> default_leads(rows.size());
  add_to_nearest(rows, centers, centers, default_leads, sums, counts);
}

void add_to_nearest(Rows rows, const Centers& centers, const Centers& previous, std::span<Lead> leads,
                    std::span<double> sums, std::span<std::int64_t> counts) {
  add_to_nearest(rows, centers, Displacements(previous, centers), leads, sums, counts);
}

void add_to_nearest(Rows rows, const Centers& centers, const Displacements& displacements, std::span<Lead> leads,
                    std::span<double> sums, std::span<std::int64_t> counts) {
  const std::span<const float> margin_decrements = displacements.get_margin_decrements();
  if (centers.size() == 0) throw InputError("add_to_nearest: there are no centres");
  check_size("add_to_nearest: the list of displacements", margin_decrements.size() - 1, centers.size());
  check_size("add_to_nearest: the list of leads", leads.size(), rows.size());
  check_size("add_to_nearest: the matrix of sums", sums.size(), centers.size() * centers.width());
  check_size("add_to_nearest: the list of counts", counts.size(), centers.size());
  HWY_DYNAMIC_DISPATCH(add_to_nearest_impl)(rows, centers, margin_decrements, leads.data(), sums.data(), counts.data());
}

}  // namespace rekindle::kernels
#endif
