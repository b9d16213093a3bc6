#pragma once

// The dense linear algebra of PCA, which runs on the driver. Matrices are flat and row-major.

#include <cstddef>
#include <vector>

namespace apps {

struct Eigenpairs {
  std::vector<double> values;   ///< largest first
  std::vector<double> vectors;  ///< one per row, of length 1, each with its largest entry positive

  template <class Archive>
  void serialize(Archive& archive) {
    archive(values, vectors);
  }
};

/// The `count` largest eigenpairs of a symmetric matrix, of which only the lower triangle is read.
Eigenpairs compute_largest_eigenpairs(const std::vector<double>& matrix, std::size_t size, std::size_t count);

/// Finds the largest eigenpairs of a positive semi-definite matrix from its products with blocks of vectors: block
/// Lanczos with full orthogonalisation and thick restarts. Serialisable, so that a checkpoint can hold it.
class KrylovSearch {
 public:
  KrylovSearch() = default;
  KrylovSearch(std::size_t size, std::size_t count);

  /// The vectors to multiply next. Empty if the basis spans an invariant subspace.
  const std::vector<double>& get_probes() const { return probes_; }

  /// Takes the products with `get_probes()`. Returns the largest residual, relative to the largest eigenvalue.
  double extend_basis(const std::vector<double>& products);

  const Eigenpairs& get_eigenpairs() const { return eigenpairs_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(size_, count_, basis_, products_, probes_, eigenpairs_);
  }

 private:
  std::size_t get_block_size() const;

  std::size_t size_ = 0;
  std::size_t count_ = 0;
  std::vector<double> basis_;
  std::vector<double> products_;
  std::vector<double> probes_;
  Eigenpairs eigenpairs_;
};

}  // namespace apps
