#include "algorithms/eigenvectors.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cassert>
#include <cmath>
#include <mutex>
#include <string>

#include <rekindle/error.hpp>
#include <rekindle/kernels.hpp>
#include <rekindle/random.hpp>

namespace apps {
namespace {

using rekindle::RowView;
using rekindle::kernels::add_scaled;
using rekindle::kernels::dot;
using Numbers = std::vector<double>;

constexpr std::size_t extra_vector_count = 4;
constexpr std::size_t blocks_before_restart = 6;

/// Eigen blocks its products by the CPU's cache sizes, which would make the order of additions depend on the host. Its
/// SIMD width is fixed at compile time, and it uses no threads.
void fix_eigen_cache_sizes() {
  static std::once_flag once;
  std::call_once(once, [] { Eigen::setCpuCacheSizes(32 << 10, 512 << 10, 4 << 20); });
}

/// Views consecutive vectors of `length` numbers as the columns of a matrix.
Eigen::Map<const Eigen::MatrixXd> view_as_columns(const Numbers& vectors, std::size_t length) {
  assert(vectors.size() % length == 0);
  return {vectors.data(), static_cast<Eigen::Index>(length), static_cast<Eigen::Index>(vectors.size() / length)};
}

/// The columns of `left * right`, stored consecutively.
template <class Left, class Right>
Numbers multiply_matrices(const Left& left, const Right& right) {
  Numbers product(left.rows() * right.cols());
  Eigen::Map<Eigen::MatrixXd>(product.data(), left.rows(), right.cols()).noalias() = left * right;
  return product;
}

std::span<double> get_row(Numbers& matrix, std::size_t width, std::size_t row) {
  return {matrix.data() + row * width, width};
}

void make_largest_entry_positive(std::span<double> vector) {
  if (*std::ranges::max_element(vector, {}, [](double value) { return std::abs(value); }) >= 0) return;
  for (double& value : vector) value = -value;
}

/// Orthogonalises `vector` against `basis` and `probes`, and appends it to `probes` with length 1 unless only rounding
/// error remains.
void add_probe(std::span<double> vector, const Numbers& basis, Numbers& probes) {
  // Modified Gram-Schmidt is repeated until a pass preserves half of the squared norm. A vector that fails three passes
  // lies in the span of the others. A checkpoint's identity includes the bits of the initial probes, so the order of
  // these operations must not change.
  for (int pass = 0; pass < 3; ++pass) {
    const double before = dot(vector, vector);
    for (const RowView known : {RowView(basis), RowView(probes)}) {
      for (std::size_t offset = 0; offset < known.size(); offset += vector.size()) {
        const RowView other = known.subspan(offset, vector.size());
        add_scaled(vector, -dot(vector, other), other, vector);
      }
    }
    const double after = dot(vector, vector);
    if (std::isnormal(after) && after > before / 2) {
      for (const double value : vector) probes.push_back(value / std::sqrt(after));
      return;
    }
  }
}

}  // namespace

Eigenpairs compute_largest_eigenpairs(const Numbers& matrix, std::size_t size, std::size_t count) {
  fix_eigen_cache_sizes();
  const Eigen::MatrixXd copy = view_as_columns(matrix, size).transpose();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(copy);
  if (solver.info() != Eigen::Success) {
    throw rekindle::Error("the eigendecomposition of a matrix of order " + std::to_string(size) + " did not converge");
  }
  Eigenpairs pairs;
  for (std::size_t rank = 0; rank < count; ++rank) {
    const auto index = static_cast<Eigen::Index>(size - 1 - rank);
    const double* vector = solver.eigenvectors().col(index).data();
    pairs.values.push_back(solver.eigenvalues()[index]);
    pairs.vectors.insert(pairs.vectors.end(), vector, vector + size);
    make_largest_entry_positive(get_row(pairs.vectors, size, rank));
  }
  return pairs;
}

KrylovSearch::KrylovSearch(std::size_t size, std::size_t count) : size_(size), count_(count) {
  rekindle::Random random(size);
  Numbers vector(size);
  while (probes_.size() < get_block_size() * size) {
    for (double& value : vector) value = random.uniform(-1, 1);
    add_probe(vector, basis_, probes_);
  }
}

std::size_t KrylovSearch::get_block_size() const { return std::min(size_, count_ + extra_vector_count); }

double KrylovSearch::extend_basis(const Numbers& products) {
  assert(products.size() == probes_.size());
  fix_eigen_cache_sizes();
  basis_.append_range(probes_);
  products_.append_range(products);
  const auto basis = view_as_columns(basis_, size_);
  const auto images = view_as_columns(products_, size_);
  const std::size_t basis_size = basis_.size() / size_;
  const bool restart = basis_size >= blocks_before_restart * get_block_size();
  const Eigenpairs ritz_pairs = compute_largest_eigenpairs(multiply_matrices(images.transpose(), basis), basis_size,
                                                           (restart ? 3 : 1) * get_block_size());
  const auto weights = view_as_columns(ritz_pairs.vectors, basis_size);
  Numbers vectors = multiply_matrices(basis, weights);
  Numbers residuals = multiply_matrices(images, weights);
  if (restart) {
    basis_ = vectors;
    products_ = residuals;
  }

  probes_.clear();
  double max_residual = 0;
  for (std::size_t i = 0; i < get_block_size(); ++i) {
    const std::span<double> residual = get_row(residuals, size_, i);
    add_scaled(residual, -ritz_pairs.values[i], get_row(vectors, size_, i), residual);
    if (ritz_pairs.values[0] > 0) {
      for (double& value : residual) value /= ritz_pairs.values[0];
    }
    if (i < count_) max_residual = std::max(max_residual, std::sqrt(dot(residual, residual)));
    if (basis_.size() + probes_.size() < size_ * size_) add_probe(residual, basis_, probes_);
    make_largest_entry_positive(get_row(vectors, size_, i));
  }
  eigenpairs_ = {ritz_pairs.values, std::move(vectors)};
  eigenpairs_.values.resize(count_);
  eigenpairs_.vectors.resize(count_ * size_);
  return max_residual;
}

}  // namespace apps
