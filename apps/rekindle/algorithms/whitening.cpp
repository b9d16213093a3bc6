#include "algorithms/whitening.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/eigenvectors.hpp"
#include "algorithms/whitening_error.hpp"

namespace apps {
namespace {

using rk::kernels::add_scaled;
using rk::kernels::dot;
/// A list of vectors, or the rows of a matrix.
using Vectors = std::vector<rk::Row>;

// A curvature is the second derivative of the loss at zero, times 4, along a direction of standardised length 1.
/// At this curvature, a gradient of 1e-7 leaves the loss within about 2e-8 of its minimum.
constexpr double min_sufficient_curvature = 1e-6;
/// An eigendecomposition resolves the curvatures down to this fraction of the largest.
constexpr double min_resolved_curvature_ratio = 1e-8;
/// A constant column has no spread. This scale, relative to its value, makes it the pivot of `make_initial_basis`.
constexpr double constant_column_scale = 0x1p-100;

rk::Row multiply_matrix(const Vectors& matrix, rk::RowView vector) {
  rk::Row product;
  product.reserve(matrix.size());
  for (const rk::Row& row : matrix) product.push_back(dot(row, vector));
  return product;
}

rk::Row combine_vectors(const Vectors& vectors, rk::RowView weights, std::size_t size) {
  rk::Row sum(size);
  for (std::size_t i = 0; i < vectors.size(); ++i) add_scaled(sum, weights[i], vectors[i], sum);
  return sum;
}

void divide_vector(rk::Row& vector, double divisor) {
  for (double& value : vector) value /= divisor;
}

rk::Rdd<rk::Row> normalize_rows(const rk::Rdd<rk::Row>& rows, const Whitening::Normalizer& normalizer) {
  return rows.map([](rk::RowView row, const Whitening::Normalizer& bound) { return bound.apply(row); }, normalizer);
}

/// The product of the penalty's Hessian, times 4, with `vector`.
rk::Row multiply_by_penalty(rk::Row vector, const Whitening::Normalizer& normalizer, double l2) {
  for (std::size_t i = 0; i < normalizer.scales.size(); ++i) {
    vector[i] *= 4 * l2 / normalizer.scales[i] / normalizer.scales[i];
  }
  vector.back() = 0;
  return vector;
}

/// The mean of each row's outer product with itself.
Vectors compute_gram_matrix(const rk::Rdd<rk::Row>& rows, std::size_t width, std::int64_t row_count) {
  const auto add_batch = [](rk::Row& total, rk::kernels::Rows batch, const rk::Row& origin) {
    rk::kernels::add_scatter(batch, origin, total);
  };
  const rk::Row sums = rows.aggregate_batches(rk::Row(width * width), add_batch, add_rows, rk::Row(width));
  Vectors gram(width, rk::Row(width));
  for (std::size_t i = 0; i < width; ++i) {
    for (std::size_t j = 0; j <= i; ++j) gram[i][j] = gram[j][i] = sums[i * width + j] / static_cast<double>(row_count);
  }
  return gram;
}

struct Direction {
  double curvature;
  rk::Row vector;
};

rk::Row scale_to_unit_curvature(Direction direction) {
  divide_vector(direction.vector, std::sqrt(direction.curvature));
  return std::move(direction.vector);
}

/// The eigenvectors of `matrix`, whose indices are those of `basis`, as combinations of the basis vectors.
std::vector<Direction> decompose_in_basis(const Vectors& matrix, const Vectors& basis) {
  const std::size_t size = basis.size();
  if (size == 0) return {};
  rk::Row cells;
  for (const rk::Row& row : matrix) cells.insert(cells.end(), row.begin(), row.end());
  const Eigenpairs pairs = compute_largest_eigenpairs(cells, size, size);
  std::vector<Direction> directions;
  directions.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    const rk::RowView weights = rk::RowView(pairs.vectors).subspan(i * size, size);
    directions.push_back({pairs.values[i], combine_vectors(basis, weights, basis[0].size())});
  }
  return directions;
}

/// The principal directions of `hessian` in the span of `basis`, once each basis vector is scaled to curvature 1.
std::vector<Direction> find_principal_directions(const Vectors& hessian, Vectors basis) {
  Vectors images;
  for (rk::Row& vector : basis) {
    rk::Row& image = images.emplace_back(multiply_matrix(hessian, vector));
    const double length = std::sqrt(dot(vector, image));
    if (!(length > 0)) continue;
    divide_vector(vector, length);
    divide_vector(image, length);
  }
  Vectors projected;
  for (const rk::Row& image : images) projected.push_back(multiply_matrix(basis, image));
  return decompose_in_basis(projected, basis);
}

Whitening::Normalizer make_normalizer(const ColumnSummary& features, double l2) {
  Whitening::Normalizer normalizer;
  for (const rk::kernels::Moments& column : features.columns) {
    // Unlike a variance, the range cannot underflow.
    const double range = is_constant(column) ? std::abs(column.min) * constant_column_scale : column.max - column.min;
    const double scale = std::max(range, 2 * std::sqrt(l2));
    normalizer.means.push_back(is_constant(column) ? column.min : column.mean);
    normalizer.scales.push_back(scale > 0 ? scale : 1);
  }
  return normalizer;
}

/// The weights on a normalised row that represent each column by itself and the intercept: the axes of
/// `Standardization`. Those that add nothing to the intercept are omitted.
Vectors make_column_basis(const Whitening::Normalizer& normalizer, const ColumnSummary& features, bool has_intercept) {
  const std::size_t width = features.columns.size();
  Vectors basis;
  for (std::size_t i = 0; i < width; ++i) {
    if (is_constant(features.columns[i]) && (has_intercept || normalizer.means[i] == 0)) continue;
    rk::Row& vector = basis.emplace_back(width + 1);
    vector[i] = 1;
    vector[width] = has_intercept ? 0 : normalizer.means[i] / normalizer.scales[i];
  }
  if (has_intercept) basis.emplace_back(width + 1).back() = 1;
  return basis;
}

/// Without an intercept, columns with large offsets are all nearly parallel to the constant. One step of Gaussian
/// elimination leaves the constant in the vector with the largest offset alone, and spans the same models.
Vectors make_initial_basis(Vectors basis) {
  const auto pivot = std::ranges::max_element(basis, {}, [](const rk::Row& vector) { return std::abs(vector.back()); });
  if (pivot == basis.end() || std::abs(pivot->back()) <= 1) return basis;
  for (rk::Row& vector : basis) {
    if (&vector == &*pivot) continue;
    add_scaled(vector, -vector.back() / pivot->back(), *pivot, vector);
    vector.back() = 0;
  }
  return basis;
}

}  // namespace

rk::Row Whitening::Normalizer::apply(rk::RowView row) const {
  rk::Row normalized(row.size() + 1, 1);
  for (std::size_t i = 0; i < row.size(); ++i) normalized[i] = (row[i] - means[i]) / scales[i];
  return normalized;
}

Whitening::Whitening(const LogisticProblem& problem, const ColumnSummary& features)
    : has_intercept_(problem.intercept), normalizer_(make_normalizer(features, problem.l2)) {
  Vectors hessian =
      compute_gram_matrix(normalize_rows(problem.features, normalizer_), problem.width + 1, problem.row_count);
  rk::Row column_curvatures = multiply_by_penalty(rk::Row(problem.width + 1, 1), normalizer_, problem.l2);
  for (std::size_t i = 0; i < problem.width; ++i) {
    hessian[i][i] += column_curvatures[i];
    column_curvatures[i] = hessian[i][i];
  }

  // Constant columns after the first add no model, and only a penalty gives them a nonzero weight.
  Vectors columns = make_column_basis(normalizer_, features, has_intercept_);
  bool has_constant = false;
  std::erase_if(columns, [&](const rk::Row& vector) {
    const std::size_t column = std::ranges::find(vector, 1.0) - vector.begin();
    return column < problem.width && hessian[column][column] == 0 && std::exchange(has_constant, true);
  });
  const Vectors initial_basis = make_initial_basis(columns);
  Vectors flat_vectors;
  for (Direction& direction : find_principal_directions(hessian, initial_basis)) {
    if (direction.curvature >= min_sufficient_curvature) {
      basis_.push_back(scale_to_unit_curvature(std::move(direction)));
    } else {
      flat_vectors.push_back(std::move(direction.vector));
    }
  }
  curved_count_ = basis_.size();
  resolve_flat_vectors(problem, features, std::move(flat_vectors), column_curvatures);

  const auto is_curved = [](const Direction& direction) { return direction.curvature >= min_sufficient_curvature; };
  is_standardization_sufficient_ =
      std::ranges::count_if(find_principal_directions(hessian, columns), is_curved) >= std::ssize(basis_);
}

void Whitening::resolve_flat_vectors(const LogisticProblem& problem, const ColumnSummary& features,
                                     Vectors flat_vectors, const rk::Row& column_curvatures) {
  // The Gram matrix has lost small curvatures to rounding. Projecting the rows before squaring them keeps these.
  const auto project = [](rk::RowView row, const Vectors& vectors) { return multiply_matrix(vectors, row); };
  while (!flat_vectors.empty()) {
    orthogonalize_vectors(problem, flat_vectors);
    const rk::Rdd<rk::Row> projected = normalize_rows(problem.features, normalizer_).map(project, flat_vectors);
    Vectors hessian = compute_gram_matrix(projected, flat_vectors.size(), problem.row_count);
    for (std::size_t i = 0; i < flat_vectors.size(); ++i) {
      const rk::Row penalized = multiply_by_penalty(flat_vectors[i], normalizer_, problem.l2);
      add_scaled(hessian[i], 1, multiply_matrix(flat_vectors, penalized), hessian[i]);
    }
    std::vector<Direction> directions = decompose_in_basis(hessian, flat_vectors);
    const double min_resolved_curvature = min_resolved_curvature_ratio * directions.front().curvature;
    flat_vectors.clear();
    for (Direction& direction : directions) {
      const RoundingBound bound =
          compute_rounding_bound(direction.vector, normalizer_.scales, features, column_curvatures);
      if (std::max(direction.curvature, bound.max_curvature) < min_resolved_curvature) {
        flat_vectors.push_back(std::move(direction.vector));
      } else if (direction.curvature > bound.max_curvature || bound.hides_column) {
        direction.curvature = std::max(direction.curvature, bound.binary_curvature);
        basis_.push_back(scale_to_unit_curvature(std::move(direction)));
      }
    }
  }
}

void Whitening::orthogonalize_vectors(const LogisticProblem& problem, Vectors& vectors) const {
  const std::size_t size = problem.width + 1;
  const auto add_batch = [](rk::Row& total, rk::kernels::Rows batch, const Vectors& bound) {
    for (const rk::RowView row : batch) {
      for (std::size_t i = 0; i < bound.size(); ++i) {
        const std::span<double> sum(total.data() + i * row.size(), row.size());
        add_scaled(sum, dot(row, bound[i]), row, sum);
      }
    }
  };
  const rk::Row sums = normalize_rows(problem.features, normalizer_)
                           .aggregate_batches(rk::Row(vectors.size() * size), add_batch, add_rows, vectors);
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    rk::Row image = multiply_by_penalty(vectors[i], normalizer_, problem.l2);
    add_scaled(image, 1 / static_cast<double>(problem.row_count), rk::RowView(sums).subspan(i * size, size), image);
    add_scaled(vectors[i], -1, combine_vectors(basis_, multiply_matrix(basis_, image), size), vectors[i]);
  }
}

rk::Rdd<rk::Row> Whitening::transform_rows(const rk::Rdd<rk::Row>& features) const {
  const Vectors curved_vectors(basis_.begin(), basis_.begin() + static_cast<std::ptrdiff_t>(curved_count_));
  // Along a flat vector the terms cancel, and the rounding error of a plain sum would be a spurious feature.
  Vectors flat_models;
  for (std::size_t i = curved_count_; i < basis_.size(); ++i) flat_models.push_back(denormalize_weights(basis_[i]));
  const auto project = [](rk::RowView row, const Normalizer& normalizer, const Vectors& vectors,
                          const Vectors& models) {
    rk::Row projected = multiply_matrix(vectors, normalizer.apply(row));
    for (const rk::Row& model : models) projected.push_back(add_products_accurately(model.back(), row, model));
    return projected;
  };
  return features.map(project, normalizer_, curved_vectors, flat_models);
}

rk::Row Whitening::get_model(rk::RowView point) const {
  return denormalize_weights(combine_vectors(basis_, point, normalizer_.scales.size() + 1));
}

rk::Row Whitening::denormalize_weights(rk::Row weights) const {
  for (std::size_t i = 0; i < normalizer_.scales.size(); ++i) weights[i] /= normalizer_.scales[i];
  weights.back() = has_intercept_ ? -add_products_accurately(-weights.back(), normalizer_.means, weights) : 0;
  return weights;
}

rk::Row Whitening::transform_gradient(rk::RowView gradient) const {
  const std::size_t width = normalizer_.scales.size();
  rk::Row normalized(width + 1, has_intercept_ ? gradient[width] : 0);
  for (std::size_t i = 0; i < width; ++i) {
    normalized[i] = (gradient[i] - normalizer_.means[i] * normalized[width]) / normalizer_.scales[i];
  }
  return multiply_matrix(basis_, normalized);
}

}  // namespace apps
