#include "algorithms/pca.hpp"

namespace apps {
namespace {

namespace kernels = rk::kernels;

constexpr std::size_t max_direct_width = 1024;
constexpr std::size_t basis_vectors_per_component = 6;

PcaFit decompose_covariance(const rk::Rdd<rk::Row>& rows, std::int64_t row_count, const rk::Row& mean,
                            std::size_t count) {
  // Creating and merging a partition's matrix takes as long as adding some tens of rows to it.
  constexpr std::int64_t min_rows_per_matrix = 512;
  const rk::Row scatter = rows.coalesce((row_count - 1) / min_rows_per_matrix + 1)
                              .aggregate_batches(
                                  rk::Row(mean.size() * mean.size()),
                                  [](rk::Row& total, kernels::Rows batch, const rk::Row& center) {
                                    kernels::add_scatter(batch, center, total);
                                  },
                                  add_rows, mean);
  return {compute_largest_eigenpairs(scatter, mean.size(), count), 1};
}

// Checkpoints store the name and signature of this function, as part of the name of `State`.
PcaFit search(rk::Context& ctx, const rk::Rdd<rk::Row>& rows, const rk::Row& mean, std::size_t count,
              const Convergence& convergence) {
  struct State {
    KrylovSearch krylov;
    std::int64_t iteration_count = 0;
    double residual = 0;
  };
  const State last = ctx.iterate("pca", State{{mean.size(), count}}, [&](State& state) {
    state.residual = state.krylov.extend_basis(rows.aggregate_batches(
        rk::Row(state.krylov.get_probes().size()),
        [](rk::Row& total, kernels::Rows batch, const rk::Row& center, const rk::Row& probes) {
          kernels::add_scatter_products(batch, center, probes, total);
        },
        add_rows, mean, state.krylov.get_probes()));
    convergence.on_iteration(++state.iteration_count, state.residual);
    return convergence.should_continue(state.iteration_count, state.residual);
  });
  return {last.krylov.get_eigenpairs(), last.iteration_count, last.residual};
}

}  // namespace

PcaFit fit_pca(rk::Context& ctx, const rk::Rdd<rk::Row>& rows, const ColumnSummary& summary, std::size_t count,
               const Convergence& convergence) {
  const rk::Row mean = summary.get_means();
  PcaFit fit = mean.size() <= std::max(max_direct_width, basis_vectors_per_component * count)
                   ? decompose_covariance(rows, summary.row_count, mean, count)
                   : search(ctx, rows, mean, count, convergence);
  for (double& value : fit.components.values) value = std::max(0.0, value) / static_cast<double>(summary.row_count - 1);
  return fit;
}

rk::Rdd<rk::Row> project_rows(const rk::Rdd<rk::Row>& rows, const rk::Row& mean, const rk::Row& components) {
  const auto compute_scores = [](rk::RowView row, const rk::Row& center, const rk::Row& axes) {
    rk::Row centered(row.size());
    kernels::add_scaled(row, -1, center, centered);
    rk::Row scores(axes.size() / row.size());
    for (std::size_t i = 0; i < scores.size(); ++i) {
      scores[i] = kernels::dot(centered, rk::RowView(axes).subspan(i * row.size(), row.size()));
    }
    return scores;
  };
  return rows.map(compute_scores, mean, components);
}

}  // namespace apps
