#pragma once

// A directed graph in a two-dimensional layout, for iterations that are array arithmetic with no keys in them.
//
// Vertices are hashed into P vertex partitions. A row of the grid is a range of vertex partitions as sources, and a
// column is a range of them as targets. Each cell is one partition of edges. In an iteration a cell
// reads one array with the values of its row's sources, which all cells of that row share, and sends one message to
// each vertex partition of its column.

#include <rekindle/rdd.hpp>

namespace apps {

namespace rk = rekindle;

/// Maps vertices to vertex partitions, and those to rows and columns. Cells are numbered row by row.
class GridShape {
 public:
  GridShape() = default;
  explicit GridShape(std::size_t partition_count);

  rk::HashPartitioner get_vertex_partitioner() const { return {partition_count_}; }
  std::size_t get_row_count() const { return row_count_; }
  /// The number of vertex partitions in each column but the last.
  std::size_t get_column_width() const { return std::size_t{1} << column_width_bits_; }
  std::size_t get_column_count() const { return get_column(partition_count_ - 1) + 1; }
  std::size_t get_cell_count() const { return get_row_count() * get_column_count(); }

  /// The partition of `coalesce(get_row_count())` that contains `partition`.
  std::size_t get_row(std::size_t partition) const {
    return ((partition + 1) * get_row_count() - 1) / partition_count_;
  }
  std::size_t get_column(std::size_t partition) const { return partition >> column_width_bits_; }

 private:
  std::size_t partition_count_ = 1;
  std::size_t row_count_ = 1;
  std::size_t column_width_bits_ = 0;
};

using VertexIds = std::vector<std::uint64_t>;
using Positions = std::vector<std::uint32_t>;

/// Consecutive targets of a tile that belong to one vertex partition.
struct TargetRange {
  std::uint32_t partition = 0;
  std::uint32_t count = 0;
};

/// A bounded number of a cell's edges. Its members are, per edge, the source's position among the sources of the row,
/// and the target's position in the tile; the ids of the tile's targets; and their vertex partitions.
using EdgeTile = std::tuple<Positions, Positions, VertexIds, std::vector<TargetRange>>;

/// The only record of a vertex partition: its ids, sources first; each source's out-degree; and the position in the ids
/// of each target, in the order in which the messages of all tiles arrive.
///
/// Checkpoints store values in the order of these ids, so it is fixed: sources by first appearance in the input, other
/// targets by the vertex partition of the source and then by first appearance, and other declared vertices ascending.
using VertexBlock = std::tuple<VertexIds, Positions, Positions>;

/// Both RDDs are cached.
struct EdgeGrid {
  /// The ids 1 to `declared_vertex_count` are vertices even if they have no edge.
  EdgeGrid(const rk::Rdd<rk::Edge>& edges, std::uint64_t declared_vertex_count);

  GridShape shape;
  rk::Rdd<EdgeTile> tiles;
  rk::Rdd<VertexBlock> vertex_blocks;
};

/// Calls `visit(partition, values)` for each range, with its part of `target_values`.
template <class T, class Visit>
void for_each_target_range(std::span<const TargetRange> ranges, std::span<const T> target_values, Visit visit) {
  for (const TargetRange range : ranges) {
    visit(std::uint64_t{range.partition}, target_values.first(range.count));
    target_values = target_values.subspan(range.count);
  }
}

}  // namespace apps
