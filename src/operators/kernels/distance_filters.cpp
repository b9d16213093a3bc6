#include "operators/kernels/distance_filters.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "operators/kernels/common.hpp"

namespace rekindle::kernels {
namespace {

/// The maximum number of columns that one SIMD conversion loads.
constexpr std::size_t padding = 32;
constexpr float epsilon = std::numeric_limits<float>::epsilon();

/// The median keeps most centres near the origin, where the error is smallest, even with outliers.
Row compute_column_medians(RowView coordinates, std::size_t width) {
  Row medians;
  Row column(coordinates.size() / width);
  for (std::size_t index = 0; index < width; ++index) {
    for (std::size_t center = 0; center < column.size(); ++center) column[center] = coordinates[center * width + index];
    std::ranges::nth_element(column, column.begin() + std::ssize(column) / 2);
    medians.push_back(column[column.size() / 2]);
  }
  return medians;
}

/// The power of 2 that brings `extent` to between 1/2 and 1.
double compute_scale(double extent) { return std::isnormal(extent) ? std::ldexp(1.0, -std::ilogb(extent) - 1) : 1; }

Row compute_shift(RowView origin, double scale, double zero) {
  Row shift(origin.size() + padding, -zero);
  for (std::size_t index = 0; index < origin.size(); ++index) shift[index] += origin[index] * scale;
  return shift;
}

/// Returns the maximum norm of a scaled centre.
double prepare_fine_filter(FineFilter& filter, RowView coordinates, RowView origin) {
  const std::size_t width = filter.words = origin.size();
  double extent = 0;
  for (RowView remaining = coordinates; !remaining.empty(); remaining = remaining.subspan(width)) {
    for (std::size_t index = 0; index < width; ++index)
      extent = std::max(extent, std::abs(remaining[index] - origin[index]));
  }
  filter.scale = compute_scale(extent);
  filter.shift = compute_shift(origin, filter.scale, 0);
  // One rounding for each term of a score and a few for the conversions, with a safety factor of 2.
  filter.relative_error = static_cast<float>(width + 8) * epsilon;
  filter.coordinates.reserve(coordinates.size());
  double max_squared_norm = 0;
  for (RowView remaining = coordinates; !remaining.empty(); remaining = remaining.subspan(width)) {
    double norm = 0;
    for (std::size_t index = 0; index < width; ++index) {
      const double value = remaining[index] * filter.scale - filter.shift[index];
      filter.coordinates.push_back(static_cast<float>(-value));
      norm += value * value;
    }
    filter.offsets.push_back(static_cast<float>(norm * (0.5 - filter.relative_error)));
    filter.slacks.push_back(static_cast<float>(2 * norm * filter.relative_error));
    max_squared_norm = std::max(max_squared_norm, norm);
  }
  return std::sqrt(max_squared_norm);
}

void prepare_coarse_filter(CoarseFilter& filter, RowView coordinates, RowView origin, double scale) {
  const std::size_t width = origin.size();
  filter.words = (width + 1) / 2;
  filter.scale = scale;
  filter.shift = compute_shift(origin, scale, CoarseFilter::grid_zero);
  // Half a step in each column, for the row and for the centre, plus an allowance for the arithmetic of the test.
  filter.distance_error = 1.01F * std::sqrt(static_cast<float>(width)) + 0.1F;
  filter.norm_error = static_cast<float>(filter.words + 32) * epsilon * CoarseFilter::max_squared_norm;
  filter.step = scale > 0x1p-64 && scale < 0x1p64 ? static_cast<float>(1 / scale) : 0;
  for (RowView remaining = coordinates; !remaining.empty(); remaining = remaining.subspan(width)) {
    double norm = 0;
    for (std::size_t word = 0; word < filter.words; ++word) {
      std::array<std::int16_t, 2> pair{};
      for (std::size_t index = 2 * word; index < std::min(width, 2 * word + 2); ++index) {
        const double value =
            static_cast<float>(remaining[index] * scale - filter.shift[index]) - CoarseFilter::grid_zero;
        norm += value * value;
        if (!(norm < CoarseFilter::max_squared_norm)) return;
        pair[index % 2] = static_cast<std::int16_t>(-value);
      }
      filter.coordinates.push_back(std::bit_cast<std::int32_t>(pair));
    }
    filter.offsets.push_back(static_cast<std::int32_t>(norm / 2));
  }
  filter.usable = true;
}

}  // namespace

DistanceFilters::DistanceFilters(RowView coordinates, std::size_t width) {
  const Row origin = compute_column_medians(coordinates, width);
  const double radius = prepare_fine_filter(fine, coordinates, origin);
  // The grid covers twice the maximum distance of a centre from the origin.
  prepare_coarse_filter(coarse, coordinates, origin, fine.scale * compute_scale(radius) * 0x1p14);
}

Displacements::Displacements(const Centers& previous, const Centers& current) {
  check_size("Displacements: the list of previous centres", previous.size(), current.size());
  Row displacements(current.size());
  double max_displacement = 0;
  double second_displacement = 0;
  for (std::size_t c = 0; c < displacements.size(); ++c) {
    displacements[c] = std::sqrt(squared_distance(previous[c], current[c]));
    second_displacement = std::max(second_displacement, std::min(max_displacement, displacements[c]));
    max_displacement = std::max(max_displacement, displacements[c]);
  }
  margin_decrements_.assign(displacements.size() + 1, std::numeric_limits<float>::infinity());
  for (std::size_t c = 0; c < displacements.size(); ++c) {
    const double rounded_up =
        (displacements[c] + (displacements[c] == max_displacement ? second_displacement : max_displacement)) *
            (1 + 0x1p-20) +
        0x1p-100;
    if (rounded_up < 0x1p100) margin_decrements_[c] = static_cast<float>(rounded_up);
  }
}

}  // namespace rekindle::kernels
