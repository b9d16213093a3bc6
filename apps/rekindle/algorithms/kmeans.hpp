#pragma once

// k-means. Centres are a flat, row-major matrix, and all points must be finite.

#include "algorithms/columns.hpp"
#include "algorithms/convergence.hpp"

namespace apps {

rk::Row take_first_rows(const rk::Rdd<rk::Row>& points, std::size_t k);

/// k-means|| (Bahmani et al., 2012). Some centres are repeated if there are fewer than `k` distinct points.
rk::Row choose_parallel_seeds(const rk::Rdd<rk::Row>& points, std::size_t k, std::uint64_t seed);

/// The loop state. Checkpoints store this type's name and the order of its members.
struct KMeansFit {
  rk::Row centers;
  std::int64_t iteration_count = 0;
  /// The measure of convergence: the centres' squared displacements in the last iteration, summed and divided by
  /// `variance`.
  double shift = std::numeric_limits<double>::infinity();
};

/// Lloyd's algorithm. A centre without points is not moved.
KMeansFit fit_kmeans(rk::Context& ctx, const rk::Rdd<rk::Row>& points, rk::Row centers, std::size_t width,
                     const Convergence& convergence, double variance = 1);

/// A point's nearest centre.
struct Nearest {
  std::int64_t label = 0;
  double squared_distance = 0;
};

rk::Rdd<Nearest> assign_to_centers(const rk::Rdd<rk::Row>& points, const rk::kernels::Centers& centers);
rk::Rdd<std::int32_t> extract_labels(const rk::Rdd<Nearest>& assigned);

struct Clusters {
  std::vector<std::int64_t> sizes;
  double inertia = 0;
};

Clusters measure_clusters(const rk::Rdd<Nearest>& assigned, std::size_t k);

}  // namespace apps
