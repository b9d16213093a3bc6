#include "algorithms/edge_grid.hpp"

#include <cmath>
#include <numeric>
#include <rekindle/numbering.hpp>

#include "algorithms/messages.hpp"

namespace apps {
namespace {

using VertexNumbering = rk::Numbering<std::uint64_t>;

/// Edges from one vertex partition to one cell: per edge, the source's position in that partition and the target's id.
/// The last member is the partition's source count in its last chunk for the cell, and otherwise 0.
using EdgeChunk = std::tuple<Positions, VertexIds, std::uint32_t>;

/// The edges that are sorted by column at a time, within the CPU cache.
constexpr std::size_t max_sorted_edges = 16 << 10;
/// A tile ends at this edge count, which bounds a task's memory even if most edges have one target.
constexpr std::size_t max_tile_edges = 2 << 20;

/// Replaces each item's bucket by its position after a stable sort by bucket. Returns the end of each bucket.
std::vector<std::uint32_t> convert_buckets_to_positions(std::span<std::uint32_t> items, std::size_t bucket_count) {
  std::vector<std::uint32_t> offsets(bucket_count);
  for (const std::uint32_t bucket : items) ++offsets[bucket];
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), std::uint32_t{0});
  for (std::uint32_t& item : items) item = offsets[item]++;
  return offsets;
}

/// Sends the out-edges of one vertex partition to the cells of its row.
void send_edges_to_cells(rk::Records<rk::Edge>& edges, rk::Emit<Message<EdgeChunk>>& emit, GridShape shape) {
  const rk::HashPartitioner partitioner = shape.get_vertex_partitioner();
  const std::size_t first_cell = shape.get_row(rk::this_partition()) * shape.get_column_count();
  VertexNumbering numbering;
  rk::Vector<std::uint32_t> sources;
  rk::Vector<std::uint64_t> targets;
  rk::Vector<std::uint32_t> destinations;
  rk::Vector<std::uint32_t> sorted_sources;
  rk::Vector<std::uint64_t> sorted_targets;
  while (!edges.peek().empty()) {
    sources.clear();
    while (sources.size() < max_sorted_edges && !edges.peek().empty()) {
      const std::size_t offset = sources.size();
      const auto batch = edges.peek().first(std::min(edges.peek().size(), max_sorted_edges - offset));
      numbering.number(batch, sources, &rk::Edge::first);
      targets.resize(std::max(targets.size(), sources.size()));
      std::ranges::transform(batch, &targets[offset], &rk::Edge::second);
      edges.skip(batch.size());
    }
    const std::size_t count = sources.size();
    destinations.resize(count);
    for (std::size_t i = 0; i < count; ++i) destinations[i] = shape.get_column(partitioner.get_partition(targets[i]));
    const auto ends = convert_buckets_to_positions(destinations, shape.get_column_count());
    sorted_sources.resize(count);
    sorted_targets.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      sorted_sources[destinations[i]] = sources[i];
      sorted_targets[destinations[i]] = targets[i];
    }
    const auto source_count = static_cast<std::uint32_t>(edges.peek().empty() ? numbering.size() : 0);
    for (std::size_t column = 0, start = 0; column < ends.size(); start = ends[column++]) {
      const std::size_t size = ends[column] - start;
      emit(first_cell + column, std::tuple(rk::Span<std::uint32_t>(sorted_sources.data() + start, size),
                                           rk::Span<std::uint64_t>(sorted_targets.data() + start, size), source_count));
    }
  }
}

/// Emits a tile after sorting its targets by vertex partition. `targets` holds numbers of `numbering`, and is modified.
void emit_tile(const rk::Vector<std::uint32_t>& sources, rk::Vector<std::uint32_t>& targets,
               const VertexNumbering& numbering, GridShape shape, rk::Emit<EdgeTile>& emit) {
  const rk::HashPartitioner partitioner = shape.get_vertex_partitioner();
  const std::size_t first_partition = rk::this_partition() % shape.get_column_count() * shape.get_column_width();
  rk::Vector<std::uint32_t> positions(numbering.size());
  for (std::size_t i = 0; i < positions.size(); ++i)
    positions[i] = partitioner.get_partition(numbering[i]) - first_partition;
  const auto ends = convert_buckets_to_positions(positions, shape.get_column_width());
  rk::Vector<std::uint64_t> ids(positions.size());
  for (std::size_t i = 0; i < positions.size(); ++i) ids[positions[i]] = numbering[i];
  for (std::uint32_t& target : targets) target = positions[target];
  std::vector<TargetRange> ranges;
  for (std::uint32_t i = 0, start = 0; i < ends.size(); start = ends[i++]) {
    if (ends[i] > start) ranges.push_back({static_cast<std::uint32_t>(first_partition + i), ends[i] - start});
  }
  emit(std::tie(sources, targets, ids, ranges));
}

void build_tiles(rk::Records<Message<EdgeChunk>>& chunks, rk::Emit<EdgeTile>& emit, GridShape shape) {
  VertexNumbering numbering;
  rk::Vector<std::uint32_t> sources;
  rk::Vector<std::uint32_t> targets;
  std::uint64_t source_offset = 0;
  while (!chunks.peek().empty()) {
    while (sources.size() < max_tile_edges && !chunks.peek().empty()) {
      const auto& [local_sources, target_ids, source_count] = chunks.peek().front().second;
      numbering.number(target_ids, targets);
      sources.resize(targets.size());
      std::ranges::transform(local_sources, sources.end() - std::ssize(local_sources),
                             [source_offset](std::uint32_t source) { return source_offset + source; });
      source_offset += source_count;
      chunks.skip(1);
    }
    if (!sources.empty()) emit_tile(sources, targets, numbering, shape, emit);
    numbering.clear();
    sources.clear();
    targets.clear();
  }
  if (source_offset > std::numeric_limits<std::uint32_t>::max())
    throw rk::InputError("a block of the graph has 2^32 or more source vertices; raise --partitions");
}

void build_vertex_block(rk::Records<rk::Edge>& edges, rk::Records<Message<VertexIds>>& target_lists,
                        rk::Records<rk::Edge>& declared_vertices, rk::Emit<VertexBlock>& emit) {
  VertexNumbering numbering;
  rk::Vector<std::uint32_t> positions;
  rk::Vector<std::uint32_t> degrees;
  for (auto batch = edges.next_batch(); !batch.empty(); batch = edges.next_batch()) {
    numbering.number(batch, positions, &rk::Edge::first);
    degrees.resize(numbering.size());
    for (const std::uint32_t source : positions) {
      if (++degrees[source] == 0) throw rk::InputError("one vertex has 2^32 or more out-edges");
    }
    positions.clear();
  }
  rk::Vector<std::uint32_t> target_positions;
  for (const auto& [partition, ids] : target_lists) numbering.number(ids, target_positions);
  for (auto batch = declared_vertices.next_batch(); !batch.empty(); batch = declared_vertices.next_batch()) {
    numbering.number(batch, positions, &rk::Edge::first);
    positions.clear();
  }
  rk::Vector<std::uint64_t> ids(numbering.size());
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = numbering[i];
  emit(std::tie(ids, degrees, target_positions));
}

}  // namespace

// More rows mean more partial results per target, and fewer rows mean larger arrays to copy to each worker. A grid has
// at least four times as many columns as rows until a row would span 256 vertex partitions, which bounds its array.
GridShape::GridShape(std::size_t partition_count) : partition_count_(std::max<std::size_t>(1, partition_count)) {
  // Beyond this many pairs of a row and one of several columns, `cartesian` merges partitions.
  constexpr std::size_t max_cell_count = 4096;
  const auto balanced_row_count = static_cast<std::size_t>(std::sqrt(partition_count_) / 2);
  row_count_ = std::bit_floor(std::max({1UZ, balanced_row_count, partition_count_ / 128}));
  const std::size_t max_column_count = std::max(1UZ, max_cell_count / row_count_);
  const std::size_t min_column_width = std::max(row_count_, (partition_count_ - 1) / max_column_count + 1);
  column_width_bits_ = std::bit_width(min_column_width - 1);
}

EdgeGrid::EdgeGrid(const rk::Rdd<rk::Edge>& edges, std::uint64_t declared_vertex_count)
    : shape(edges.get_num_partitions()) {
  const rk::HashPartitioner partitioner = shape.get_vertex_partitioner();
  const auto by_source = edges.partition_by(partitioner);
  tiles = by_source
              .map_partitions<Message<EdgeChunk>>(
                  [shape = shape](auto& records, auto& emit) { send_edges_to_cells(records, emit, shape); })
              .partition_by(ByIndex{shape.get_cell_count()})
              .map_partitions<EdgeTile>([shape = shape](auto& chunks, auto& emit) { build_tiles(chunks, emit, shape); })
              .cache();

  const auto send_target_ids = [](const rk::View<EdgeTile>& tile, auto& emit) {
    for_each_target_range<std::uint64_t>(
        std::get<3>(tile), std::get<2>(tile),
        [&](std::uint64_t partition, rk::Span<std::uint64_t> ids) { emit(partition, ids); });
  };
  const auto target_lists =
      tiles.flat_map<Message<VertexIds>>(send_target_ids).partition_by(ByIndex{partitioner.partitions});
  const auto end_id = static_cast<std::int64_t>(declared_vertex_count) + 1;
  const auto declared_vertices =
      edges.context().range(1, end_id).map([](std::int64_t id) { return rk::Edge(id, 0); }).partition_by(partitioner);
  vertex_blocks = by_source
                      .zip_partitions<VertexBlock>(target_lists, declared_vertices,
                                                   [](auto&... all) { build_vertex_block(all...); })
                      .cache();
}

}  // namespace apps
