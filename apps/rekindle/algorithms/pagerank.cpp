#include "algorithms/pagerank.hpp"

#include <numeric>

#include "algorithms/messages.hpp"

namespace apps {
namespace {

constexpr double damping = 0.85;

using Values = std::vector<double>;

/// Checkpoints store this type's name, as part of the record type `Ranks`.
struct Totals {
  double dangling = 0;
  double change = 0;
};
/// A partition's ranks, and each source's contribution per out-edge.
using Ranks = std::tuple<Totals, Values, Values>;

void emit_ranks(rk::Span<std::uint32_t> degrees, const rk::Vector<double>& ranks, double change,
                rk::Emit<Ranks>& emit) {
  rk::Vector<double> contributions(degrees.size());
  for (std::size_t i = 0; i < contributions.size(); ++i) contributions[i] = ranks[i] / degrees[i];
  const Totals totals{std::accumulate(ranks.begin() + std::ssize(contributions), ranks.end(), 0.0), change};
  emit(std::tie(totals, ranks, contributions));
}

/// The contributions of a grid row's sources, and the index of a column.
using CellInput = std::pair<Values, std::int64_t>;

void concatenate_contributions(rk::Records<Ranks>& parts, rk::Emit<Values>& emit) {
  rk::Vector<double> row;
  for (const auto& [totals, ranks, contributions] : parts)
    row.insert(row.end(), contributions.begin(), contributions.end());
  emit(row);
}

void send_partial_sums(rk::Records<EdgeTile>& tiles, rk::Records<CellInput>& input, rk::Emit<Message<Values>>& emit) {
  const rk::Span<double> contributions = input.begin()->first;
  rk::Vector<double> sums;
  for (const auto& [sources, targets, target_ids, ranges] : tiles) {
    sums.assign(target_ids.size(), 0);
    for (std::size_t edge = 0; edge < sources.size(); ++edge) sums[targets[edge]] += contributions[sources[edge]];
    for_each_target_range<double>(ranges, sums,
                                  [&](std::uint64_t partition, rk::Span<double> part) { emit(partition, part); });
  }
}

void update_ranks(rk::Records<VertexBlock>& vertices, rk::Records<Ranks>& previous_ranks,
                  rk::Records<Message<Values>>& messages, rk::Emit<Ranks>& emit, double base) {
  const auto& [ids, degrees, message_positions] = *vertices.begin();
  rk::Vector<double> ranks(ids.size());
  const std::uint32_t* position = message_positions.data();
  for (const auto& message : messages) {
    for (const double sum : message.second) ranks[*position++] += sum;
  }
  const rk::Span<double> old = std::get<1>(*previous_ranks.begin());
  double change = 0;
  for (std::size_t i = 0; i < ranks.size(); ++i) change += std::abs((ranks[i] = base + damping * ranks[i]) - old[i]);
  emit_ranks(degrees, ranks, change, emit);
}

constexpr auto add_totals = [](Totals a, Totals b) { return Totals{a.dangling + b.dangling, a.change + b.change}; };

Totals sum_totals(const rk::Rdd<Ranks>& ranks) {
  return ranks.aggregate(
      Totals{}, [](Totals sum, const rk::View<Ranks>& part) { return add_totals(sum, std::get<0>(part)); }, add_totals);
}

}  // namespace

PageRank::PageRank(const rk::Rdd<rk::Edge>& edges, std::uint64_t declared_vertex_count)
    : grid_(edges, declared_vertex_count) {
  const auto count = [](auto& totals, const rk::View<VertexBlock>& part) {
    totals.first += std::get<0>(part).size();
    for (const std::uint32_t degree : std::get<1>(part)) totals.second += degree;
  };
  const auto add = [](auto a, auto b) { return std::pair(a.first + b.first, a.second + b.second); };
  std::tie(vertex_count_, edge_count_) =
      grid_.vertex_blocks.aggregate(std::pair<std::uint64_t, std::uint64_t>(), count, add);
}

PageRank::Fit PageRank::fit(rk::Context& ctx, const Convergence& convergence) const {
  // Checkpoints store this type's name, which includes the name and signature of this function.
  struct State {
    rk::Rdd<Ranks> ranks;
    Totals totals;
    std::int64_t iteration_count;
  };
  const double uniform_rank = 1 / static_cast<double>(vertex_count_);
  const auto start = [uniform_rank](const rk::View<VertexBlock>& part, auto& emit) {
    emit_ranks(std::get<1>(part), rk::Vector<double>(std::get<0>(part).size(), uniform_rank),
               std::numeric_limits<double>::infinity(), emit);
  };
  State last{grid_.vertex_blocks.flat_map<Ranks>(start).cache(), {}, 0};
  last.totals = sum_totals(last.ranks);

  const rk::Partitioner<std::uint64_t> by_index(ByIndex{grid_.vertex_blocks.get_num_partitions()});
  const auto row_count = static_cast<std::int64_t>(grid_.shape.get_row_count());
  const auto column_count = static_cast<std::int64_t>(grid_.shape.get_column_count());
  const auto columns = ctx.range(0, column_count, 1, column_count);
  const auto run_iteration = [&](State& state) {
    if (!convergence.should_continue(state.iteration_count, state.totals.change)) return false;
    const double base = (1 - damping + damping * state.totals.dangling) * uniform_rank;
    // Cached, so that each worker receives one copy of a row, which its cells read in place.
    const auto rows = state.ranks.coalesce(row_count)
                          .map_partitions<Values>([](auto&... all) { concatenate_contributions(all...); })
                          .cache();
    const auto messages =
        grid_.tiles
            .zip_partitions<Message<Values>>(rows.cartesian(columns), [](auto&... all) { send_partial_sums(all...); })
            .partition_by(by_index);
    state.ranks =
        grid_.vertex_blocks
            .zip_partitions<Ranks>(state.ranks, messages, [base](auto&... all) { update_ranks(all..., base); })
            .cache();
    state.totals = sum_totals(state.ranks);
    convergence.on_iteration(++state.iteration_count, state.totals.change);
    return true;
  };
  last = ctx.iterate("pagerank", std::move(last), run_iteration);

  const auto attach_ids = [](rk::Records<VertexBlock>& vertices, rk::Records<Ranks>& ranks,
                             rk::Emit<VertexRank>& emit) {
    const rk::Span<std::uint64_t> ids = std::get<0>(*vertices.begin());
    const rk::Span<double> values = std::get<1>(*ranks.begin());
    for (std::size_t i = 0; i < ids.size(); ++i) emit(ids[i], values[i]);
  };
  return {grid_.vertex_blocks.zip_partitions<VertexRank>(last.ranks, attach_ids), last.iteration_count,
          last.totals.change};
}

void save_ranks(const rk::Rdd<VertexRank>& ranks, const std::string& directory) {
  ranks.sort_by_key().save_as_text_file(directory);
}

std::vector<VertexRank> find_top_ranks(const rk::Rdd<VertexRank>& ranks, std::int64_t count) {
  std::vector<VertexRank> top;
  const auto by_rank = [](const VertexRank& vertex) { return std::pair(-vertex.second, vertex.first); };
  for (const auto& [negated, id] : ranks.map(by_rank).take_ordered(count)) top.emplace_back(id, -negated);
  return top;
}

}  // namespace apps
