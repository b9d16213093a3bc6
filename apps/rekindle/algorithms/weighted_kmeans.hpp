#pragma once

#include <cstdint>
#include <vector>

namespace apps {

/// Clusters a few weighted points in this process, by greedy k-means++ and then Lloyd's algorithm, and returns `k`
/// centres. Some are repeated if there are fewer distinct points.
std::vector<double> fit_weighted_kmeans(const std::vector<double>& points, const std::vector<std::int64_t>& weights,
                                        std::size_t k, std::uint64_t seed);

}  // namespace apps
