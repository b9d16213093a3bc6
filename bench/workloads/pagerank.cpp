#include "algorithms/pagerank.hpp"

#include <fmt/format.h>

#include "workload.hpp"

namespace bench {
namespace {

namespace rk = rekindle;
using apps::VertexRank;

constexpr int pagerank_iterations = 10;

Digest make_top_five_digest(const rk::Rdd<VertexRank>& ranks) {
  return [top = apps::find_top_ranks(ranks, 5)] {
    std::string digest;
    for (const auto& [id, rank] : top) digest += fmt::format("{}{}:{:.8e}", digest.empty() ? "" : " ", id, rank);
    return digest;
  };
}

Digest run_pagerank(Run& run) {
  const apps::PageRank graph(run.ctx.edge_list(run.get_input_path("edges.txt")));
  run.watch.mark_loaded();
  return make_top_five_digest(graph.fit(run.ctx, {.max_iterations = pagerank_iterations}).ranks);
}

/// The formulation of spark/Peer.scala: a join and a `reduce_by_key` on the sparse ids in each iteration.
Digest run_pagerank_textbook(Run& run) {
  const auto links = run.ctx.edge_list(run.get_input_path("edges.txt")).group_by_key().cache();
  const auto emit_endpoints = [](const auto& link, auto& emit) {
    emit(link.first, 0.0);
    for (const std::uint64_t target : link.second) emit(target, 0.0);
  };
  // A vertex's rank is base + 0.85 * what it received.
  auto received = links.flat_map<VertexRank>(emit_endpoints).reduce_by_key(std::plus<>()).cache();
  const auto vertices = static_cast<double>(received.count());
  run.watch.mark_loaded();
  double base = 1 / vertices;
  for (int iteration = 0; iteration < pagerank_iterations; ++iteration) {
    const auto send_contributions = [base](const auto& joined, auto& emit) {
      const auto& [targets, sum] = joined.second;
      const double contribution = (base + 0.85 * sum.value_or(0)) / static_cast<double>(targets.size());
      for (const std::uint64_t target : targets) emit(target, contribution);
    };
    received =
        links.left_outer_join(received).flat_map<VertexRank>(send_contributions).reduce_by_key(std::plus<>()).cache();
    const double total = received.aggregate(
        0.0, [](double sum, const VertexRank& vertex) { return sum + vertex.second; }, std::plus<>());
    base = (0.15 + 0.85 * (1 - total)) / vertices;
  }
  return make_top_five_digest(
      received.map([base](const VertexRank& vertex) { return VertexRank(vertex.first, base + 0.85 * vertex.second); }));
}

const std::array pagerank_registrations{Registration("pagerank", run_pagerank),
                                        Registration("pagerank_textbook", run_pagerank_textbook)};

}  // namespace
}  // namespace bench
