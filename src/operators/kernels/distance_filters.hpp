#pragma once

// Reduced-precision copies of the centres, which resolve most nearest-centre searches. Each holds, in 32-bit words, the
// negated coordinates of c = centre * scale - shift, and an offset of about |c|^2 / 2. A row x, transformed in the same
// way, has the score offset - x.c, which is minimal for the nearest centre.

#include <cstdint>
#include <vector>

#include <rekindle/kernels.hpp>

namespace rekindle::kernels {

template <class Word>
struct DistanceFilter {
  std::size_t words = 0;      ///< for each centre
  double scale = 1;           ///< a power of 2, which scales exactly
  std::vector<double> shift;  ///< padded, so that whole vectors can be loaded
  std::vector<Word> coordinates;
  std::vector<Word> offsets;
};

/// Single precision. A score has an error of at most relative_error * (|x|^2 / 2 + |c|^2); offsets are lowered by the
/// centre's term of that bound.
struct FineFilter : DistanceFilter<float> {
  std::vector<float> slacks;  ///< twice that term
  float relative_error = 0;
};

/// Points rounded to a grid of 16-bit integers, two to a word, on which scores are exact. Rounding moves a distance by
/// at most `distance_error`. The shift puts the grid's origin at `grid_zero`, where converting to float does the
/// rounding.
struct CoarseFilter : DistanceFilter<std::int32_t> {
  static constexpr float grid_zero = 0x1.8p23F;
  /// A row with a smaller squared norm has no saturated cell, and no score that overflows.
  static constexpr float max_squared_norm = 32000.0F * 32000.0F;

  bool usable = false;
  float distance_error = 0;
  float norm_error = 0;  ///< of a squared distance that is summed in single precision
  float step = 0;        ///< of the grid, in the points' units; 0 if a float would not hold distances safely
};

struct DistanceFilters {
  /// `coordinates` holds one or more finite points.
  DistanceFilters(RowView coordinates, std::size_t width);

  FineFilter fine;
  CoarseFilter coarse;
};

}  // namespace rekindle::kernels
