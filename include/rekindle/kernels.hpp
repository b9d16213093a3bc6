#pragma once

// SIMD loops for numerical jobs, compiled for several instruction sets and dispatched at the first call.
//
// A kernel that adds a batch to running totals processes its rows in order, so the totals are bitwise independent
// of the batch boundaries. Mismatched sizes throw `InputError`. Matrices are flat and row-major.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include <rekindle/views.hpp>

namespace rekindle::kernels {

/// A batch of rows of equal width.
using Rows = std::span<const RowView>;

/// The instruction set that the kernels use on this CPU, such as "AVX2".
const char* instruction_set();

// Dense vectors

/// The inner product of two vectors of equal size.
double dot(RowView left, RowView right);
/// The squared Euclidean distance between two vectors of equal size.
double squared_distance(RowView left, RowView right);

/// out = base + factor * step. `out` may be either input.
void add_scaled(RowView base, double factor, RowView step, std::span<double> out);

// Sparse matrices

/// Compressed sparse rows: row i has the entries from `starts[i]` up to `starts[i + 1]`.
struct SparseRows {
  std::span<const std::uint32_t> starts;   ///< the offset of each row's first entry, and then the entry count
  std::span<const std::uint32_t> columns;  ///< the column index of each entry
  std::span<const double> values;          ///< the value of each entry
};

/// out = matrix * vector. The caller guarantees that every column is an index into `vector`.
void multiply(const SparseRows& matrix, RowView vector, std::span<double> out);

// Nearest centres

/// Reduced-precision copies of the centres, internal to the kernels.
struct DistanceFilters;

/// Points prepared for nearest-neighbour searches. Immutable, and serialisable as a bound argument.
class Centers {
 public:
  /// No centres.
  Centers() = default;
  /// `coordinates` holds one or more finite points of `width` numbers each.
  Centers(std::vector<double> coordinates, std::size_t width);

  /// The number of centres.
  std::size_t size() const { return coordinates_.size() / width_; }
  /// The number of coordinates of each centre.
  std::size_t width() const { return width_; }
  /// The coordinates of the centre at `index`.
  RowView operator[](std::size_t index) const { return {coordinates_.data() + index * width_, width_}; }
  /// For use by the kernels. Requires at least one centre.
  const DistanceFilters& get_filters() const { return *filters_; }

  /// Cereal serialization.
  template <class Archive>
  void save(Archive& archive) const {
    archive(coordinates_, width_);
  }
  /// Cereal deserialization, which rebuilds the filters.
  template <class Archive>
  void load(Archive& archive) {
    archive(coordinates_, width_);
    if (!coordinates_.empty()) *this = Centers(std::move(coordinates_), width_);
  }

 private:
  std::vector<double> coordinates_;
  std::size_t width_ = 1;
  std::shared_ptr<const DistanceFilters> filters_;
};

/// For each row, the index of the centre with the minimum `squared_distance`; the lowest index for ties, and 0 if
/// no distance is finite.
void nearest_centers(Rows rows, const Centers& centers, std::span<std::uint32_t> labels);

/// One step of Lloyd's algorithm: adds each row to its nearest centre's row of `sums`, and increments its count.
void add_to_nearest(Rows rows, const Centers& centers, std::span<double> sums, std::span<std::int64_t> counts);

/// The state of a row between steps of Lloyd's algorithm. Start with the default value.
struct Lead {
  std::uint32_t label = 0;  ///< the index of the nearest centre
  float margin = 0;         ///< if positive: all other centres are farther by at least this distance
};

/// The same step with bitwise identical results, but it searches only rows whose margin does not exceed the centres'
/// displacements (Hamerly, 2010). `leads` holds the state after a step with the `previous` centres, and is updated.
void add_to_nearest(Rows rows, const Centers& centers, const Centers& previous, std::span<Lead> leads,
                    std::span<double> sums, std::span<std::int64_t> counts);

/// How far the centres have moved in one step. Immutable, and serialisable as a bound argument.
class Displacements {
 public:
  /// No centres.
  Displacements() = default;
  /// `previous` and `current` have the same size and width.
  Displacements(const Centers& previous, const Centers& current);

  /// For use by the kernels. For each centre, an upper bound on the decrease in the margin of its rows: its own
  /// displacement plus the largest other displacement. The last element is infinity, for labels that are out of range.
  std::span<const float> get_margin_decrements() const { return margin_decrements_; }

  /// Cereal serialization.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(margin_decrements_);
  }

 private:
  std::vector<float> margin_decrements_{std::numeric_limits<float>::infinity()};
};

/// The same, with `displacements` from the previous centres to `centers` computed once for all batches of a step.
void add_to_nearest(Rows rows, const Centers& centers, const Displacements& displacements, std::span<Lead> leads,
                    std::span<double> sums, std::span<std::int64_t> counts);

// Logistic regression

/// Adds each row's gradient of the logistic loss to `gradient`, and its loss to `*loss` unless that is null. A label is
/// 0 or 1. `model` and `gradient` hold a number for each column and then one for the intercept.
void add_logistic_gradient(Rows rows, RowView labels, RowView model, std::span<double> gradient,
                           double* loss = nullptr);

// Moments

/// Summary statistics of a column, excluding NaN.
struct Moments {
  double count = 0;                                       ///< the number of values
  double mean = 0;                                        ///< their arithmetic mean
  double squared_deviations = 0;                          ///< the sum of the squared deviations from `mean`
  double min = std::numeric_limits<double>::infinity();   ///< the minimum
  double max = -std::numeric_limits<double>::infinity();  ///< the maximum

  /// Adds the values that `other` summarises.
  void merge(const Moments& other);
};

/// Adds each cell to its column's summary, by Welford's method.
void add_moments(Rows rows, std::span<Moments> columns);

/// Adds (row - mean)(row - mean)' to the square matrix `scatter`. Only its lower triangle is meaningful afterwards.
void add_scatter(Rows rows, RowView mean, std::span<double> scatter);

/// Multiplies by the same matrix without forming it: adds (row - mean)(row - mean)' v to the matching row of
/// `products`, for each row v of `vectors`.
void add_scatter_products(Rows rows, RowView mean, RowView vectors, std::span<double> products);

}  // namespace rekindle::kernels
