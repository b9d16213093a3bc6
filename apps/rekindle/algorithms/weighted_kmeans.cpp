#include "algorithms/weighted_kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <rekindle/kernels.hpp>
#include <rekindle/random.hpp>

namespace apps {
namespace {

namespace kernels = rekindle::kernels;
using rekindle::RowView;
using Numbers = std::vector<double>;

constexpr int max_lloyd_iterations = 30;

/// A random index, with a probability proportional to its weight.
std::size_t draw_index(const Numbers& weights, rekindle::Random& random) {
  double remainder = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    remainder -= weights[i];
    if (remainder < 0) return i;
  }
  return 0;
}

Numbers seed_centers(kernels::Rows points, const Numbers& weights, std::size_t k, std::uint64_t seed) {
  rekindle::Random random(seed);
  Numbers centers;
  Numbers costs(points.size(), std::numeric_limits<double>::infinity());
  for (std::size_t center = 0; center < k; ++center) {
    const int trials = center == 0 ? 1 : 2 + static_cast<int>(std::log(k));
    RowView best;
    Numbers best_costs;
    double min_total = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const RowView candidate = points[draw_index(center == 0 ? weights : costs, random)];
      Numbers next = costs;
      for (std::size_t i = 0; i < points.size(); ++i) {
        next[i] = std::min(next[i], weights[i] * kernels::squared_distance(points[i], candidate));
      }
      const double total = std::accumulate(next.begin(), next.end(), 0.0);
      if (trial > 0 && total >= min_total) continue;
      min_total = total;
      best = candidate;
      best_costs = std::move(next);
    }
    centers.insert(centers.end(), best.begin(), best.end());
    costs = std::move(best_costs);
  }
  return centers;
}

}  // namespace

Numbers fit_weighted_kmeans(const Numbers& points, const std::vector<std::int64_t>& weights, std::size_t k,
                            std::uint64_t seed) {
  const std::size_t width = points.size() / weights.size();
  std::vector<RowView> rows;
  for (std::size_t offset = 0; offset < points.size(); offset += width)
    rows.emplace_back(points.data() + offset, width);
  const Numbers masses(weights.begin(), weights.end());
  Numbers centers = seed_centers(rows, masses, k, seed);

  std::vector<std::uint32_t> labels(rows.size());
  for (int iteration = 0; iteration < max_lloyd_iterations; ++iteration) {
    const std::vector<std::uint32_t> previous = labels;
    kernels::nearest_centers(rows, {centers, width}, labels);
    if (iteration > 0 && labels == previous) break;
    Numbers sums(centers.size());
    Numbers totals(k);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::span<double> sum(sums.data() + labels[i] * width, width);
      kernels::add_scaled(sum, masses[i], rows[i], sum);
      totals[labels[i]] += masses[i];
    }
    for (std::size_t i = 0; i < centers.size(); ++i) {
      if (totals[i / width] > 0) centers[i] = sums[i] / totals[i / width];
    }
  }
  return centers;
}

}  // namespace apps
