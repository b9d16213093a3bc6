#pragma once

#include "monitor/history.hpp"

namespace rekindle::monitor {

/// The geometry of the lineage graph, in pixels. Each operation is a box, and data flows from left to right.
struct LineageLayout {
  struct Point {
    int x = 0;
    int y = 0;
  };
  struct Box {
    std::size_t operation_index = 0;
    Point top_left;
  };
  /// A cubic Bézier curve between adjacent columns, with horizontal tangents at both ends.
  struct CurvedEdge {
    Point start;
    int first_control_x = 0;
    int second_control_x = 0;
    Point end;
  };
  /// Any other edge. It runs down at `descent_x`, along `track_y` below all boxes, and up at `ascent_x`.
  struct RoutedEdge {
    Point start;
    int descent_x = 0;
    int track_y = 0;
    int ascent_x = 0;
    Point end;
    bool is_back_edge = false;
  };

  static constexpr int box_height = 58;
  static constexpr std::size_t max_label_characters = 28;

  int width = 0;
  int height = 0;
  int box_width = 0;
  std::vector<Box> boxes;
  std::vector<CurvedEdge> curved_edges;
  std::vector<RoutedEdge> routed_edges;
};

LineageLayout compute_lineage_layout(const History& history);

}  // namespace rekindle::monitor
