#include "monitor/lineage_layout.hpp"

#include <algorithm>
#include <map>

namespace rekindle::monitor {
namespace {

constexpr int box_height = LineageLayout::box_height;
constexpr int min_box_width = 116;
constexpr int column_gap = 28;
constexpr int margin = 20;
constexpr int row_gap = 14;
constexpr int track_gap = 8;

int get_label_length(const std::string& label) {
  return static_cast<int>(std::min(label.size(), LineageLayout::max_label_characters));
}

/// Assigns a grid cell to each operation, and a horizontal track to each parent of an edge that skips a column.
class LineageGrid {
 public:
  explicit LineageGrid(const History& history) : history_(history) {
    std::map<std::uint64_t, std::size_t> operations_by_first_node;
    for (std::size_t index = 0; index < history.operations.size(); ++index) {
      const Operation& operation = history.operations[index];
      if (operation.first_node == Operation::no_node) continue;
      operations_by_first_node[operation.first_node] = index;
      box_width_ = std::max(
          {box_width_, 14 + 7 * get_label_length(operation.name), 18 + 6 * get_label_length(operation.call_site)});
    }
    for (const auto& [first_node, operation_index] : operations_by_first_node) assign_column(operation_index);
    // Leaves, which are actions, are assigned last, so that the main chain of transformations stays in one row.
    for (const bool assigns_leaves : {false, true}) {
      for (const auto& [first_node, operation_index] : operations_by_first_node) {
        if (is_leaf(operation_index) == assigns_leaves) assign_row(operation_index);
      }
    }
    for (const auto& [parent, child] : history.edges) {
      if (cells_.at(child).column != cells_.at(parent).column + 1) tracks_.emplace(parent, tracks_.size());
    }
  }

  LineageLayout make_layout() const {
    LineageLayout layout{.width = get_column_left(column_count_) - column_gap + margin,
                         .height = get_track_y(static_cast<int>(tracks_.size())),
                         .box_width = box_width_};
    for (const auto& [operation_index, cell] : cells_)
      layout.boxes.push_back({operation_index, {get_column_left(cell.column), get_row_top(cell.row)}});
    for (const auto& [parent, child] : history_.edges) add_edge(layout, parent, child);
    return layout;
  }

 private:
  struct Cell {
    int column = 0;
    int row = 0;
    /// The parent in the previous column. Unused in column 0.
    std::size_t nearest_parent = 0;
  };

  int get_column_left(int column) const { return margin + column * (box_width_ + column_gap); }
  static int get_row_top(int row) { return 2 + row * (box_height + row_gap); }
  int get_track_y(int track) const { return get_row_top(row_count_) + track * track_gap; }

  bool is_leaf(std::size_t operation_index) const {
    return std::ranges::none_of(history_.edges, [&](const auto& edge) { return edge.first == operation_index; });
  }

  /// The first column to the right of all parents that were created earlier.
  void assign_column(std::size_t operation_index) {
    Cell cell;
    for (const auto& [parent, child] : history_.edges) {
      const auto parent_cell = child == operation_index ? cells_.find(parent) : cells_.end();
      if (parent_cell != cells_.end() && parent_cell->second.column >= cell.column)
        cell = {.column = parent_cell->second.column + 1, .nearest_parent = parent};
    }
    cells_[operation_index] = cell;
    column_count_ = std::max(column_count_, cell.column + 1);
  }

  /// The first free row, starting from that of the nearest parent.
  void assign_row(std::size_t operation_index) {
    Cell& cell = cells_.at(operation_index);
    if (cell.column > 0) cell.row = cells_.at(cell.nearest_parent).row;
    while (!occupied_cells_.emplace(cell.column, cell.row).second) ++cell.row;
    row_count_ = std::max(row_count_, cell.row + 1);
  }

  void add_edge(LineageLayout& layout, std::size_t parent, std::size_t child) const {
    const Cell source = cells_.at(parent);
    const Cell target = cells_.at(child);
    const int start_x = get_column_left(source.column) + box_width_;
    const int end_x = get_column_left(target.column) - 1;
    if (target.column == source.column + 1) {
      layout.curved_edges.push_back({.start = {start_x, get_row_top(source.row) + box_height / 2},
                                     .first_control_x = start_x + column_gap / 2,
                                     .second_control_x = start_x + column_gap / 4,
                                     .end = {end_x, get_row_top(target.row) + box_height / 2}});
      return;
    }
    // Offsets that depend on the row and the track separate neighbouring edges.
    const int track = tracks_.at(parent);
    layout.routed_edges.push_back({.start = {start_x, get_row_top(source.row) + box_height - 10},
                                   .descent_x = start_x + 4 + source.row % 2 * 3,
                                   .track_y = get_track_y(track),
                                   .ascent_x = end_x - 8 - track % 4 * 3,
                                   .end = {end_x, get_row_top(target.row) + box_height - 6 - track % 4 * 5},
                                   .is_back_edge = target.column <= source.column});
  }

  const History& history_;
  int box_width_ = min_box_width;
  int column_count_ = 0;
  int row_count_ = 0;
  std::map<std::size_t, Cell> cells_;  ///< by operation index
  std::map<std::size_t, int> tracks_;  ///< by the parent's operation index
  std::set<std::pair<int, int>> occupied_cells_;
};

}  // namespace

LineageLayout compute_lineage_layout(const History& history) { return LineageGrid(history).make_layout(); }

}  // namespace rekindle::monitor
