#pragma once

#include <map>

#include "monitor/history.hpp"

namespace rekindle::monitor {

/// The geometry of the timeline, in pixels unless stated otherwise.
class TimelineLayout {
 public:
  static constexpr int plot_left = 84;
  static constexpr int plot_top = 20;
  static constexpr int plot_width = 1040;
  /// Utilisation is quantised to this many levels, so that adjacent bins often merge into one segment.
  static constexpr int level_count = 10;
  /// Replaces the stage index of bins in which lost partitions were rebuilt.
  static constexpr std::size_t rebuild_index = ~std::size_t{0};

  /// Consecutive bins with the same stage and utilisation level.
  struct Segment {
    std::size_t begin_bin = 0;
    std::size_t end_bin = 0;
    int level = 0;
  };

  explicit TimelineLayout(const History& history) : history_(history) {}

  double get_x(double seconds) const { return plot_left + plot_width * seconds / history_.wall_seconds; }
  double get_bin_width() const { return get_x(history_.timeline.get_bin_seconds()) - plot_left; }
  /// The distance between the tops of adjacent lanes.
  int get_lane_pitch() const { return history_.lanes.size() > 10 ? 18 : 30; }
  int get_lane_top(std::size_t lane_index) const { return plot_top + static_cast<int>(lane_index) * get_lane_pitch(); }
  int get_plot_bottom() const { return get_lane_top(history_.lanes.size()); }

  /// The times of the axis ticks in seconds: multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> compute_tick_times() const;
  /// The busy segments of a lane, by stage index or `rebuild_index`.
  std::map<std::size_t, std::vector<Segment>> compute_segments(std::size_t lane_index) const;

 private:
  const History& history_;
};

}  // namespace rekindle::monitor
