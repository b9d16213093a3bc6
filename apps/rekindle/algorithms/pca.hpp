#pragma once

#include "algorithms/columns.hpp"
#include "algorithms/convergence.hpp"
#include "algorithms/eigenvectors.hpp"

namespace apps {

struct PcaFit {
  Eigenpairs components;  ///< of the sample covariance
  std::int64_t iteration_count = 0;
  /// The measure of convergence: the largest residual of a component, relative to the largest variance.
  double residual = 0;
};

/// Principal components of two or more finite rows. A narrow table takes one pass, which forms the covariance matrix;
/// for a wide one that would be too large, so each iteration multiplies a few vectors by it.
PcaFit fit_pca(rk::Context& ctx, const rk::Rdd<rk::Row>& rows, const ColumnSummary& summary, std::size_t count,
               const Convergence& convergence);

/// Each row's coordinates along the components.
rk::Rdd<rk::Row> project_rows(const rk::Rdd<rk::Row>& rows, const rk::Row& mean, const rk::Row& components);

}  // namespace apps
