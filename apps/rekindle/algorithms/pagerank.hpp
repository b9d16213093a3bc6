#pragma once

// PageRank with damping 0.85. The rank of vertices without out-edges is distributed uniformly, and repeated edges
// count.

#include "algorithms/convergence.hpp"
#include "algorithms/edge_grid.hpp"

namespace apps {

/// A vertex's id and its rank.
using VertexRank = std::pair<std::uint64_t, double>;

class PageRank {
 public:
  /// Reads all edges. The ids 1 to `declared_vertex_count` are vertices even if they have no edge.
  explicit PageRank(const rk::Rdd<rk::Edge>& edges, std::uint64_t declared_vertex_count = 0);

  std::uint64_t get_vertex_count() const { return vertex_count_; }
  std::uint64_t get_edge_count() const { return edge_count_; }

  struct Fit {
    rk::Rdd<VertexRank> ranks;
    std::int64_t iteration_count = 0;
    /// The measure of convergence: the sum of the absolute changes in the last iteration.
    double change = 0;
  };
  Fit fit(rk::Context& ctx, const Convergence& convergence) const;

 private:
  EdgeGrid grid_;
  std::uint64_t vertex_count_ = 0;
  std::uint64_t edge_count_ = 0;
};

/// Writes lines of "id<TAB>rank", sorted by id.
void save_ranks(const rk::Rdd<VertexRank>& ranks, const std::string& directory);

/// In descending order of rank, with ties in ascending order of id.
std::vector<VertexRank> find_top_ranks(const rk::Rdd<VertexRank>& ranks, std::int64_t count);

}  // namespace apps
