#include "monitor/timeline_layout.hpp"

#include <algorithm>
#include <cmath>

namespace rekindle::monitor {

std::vector<double> TimelineLayout::compute_tick_times() const {
  constexpr double max_interval_count = 10;
  const double wall_seconds = history_.wall_seconds;
  double step = std::pow(10, std::floor(std::log10(wall_seconds / max_interval_count)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    if (wall_seconds / step > max_interval_count) step *= factor;
  }
  std::vector<double> times;
  for (int tick = 0; tick * step <= wall_seconds; ++tick) times.push_back(tick * step);
  return times;
}

std::map<std::size_t, std::vector<TimelineLayout::Segment>> TimelineLayout::compute_segments(
    std::size_t lane_index) const {
  const std::vector<Timeline::Bin>& bins = history_.timeline.get_bins(lane_index);
  const double capacity_seconds =
      history_.timeline.get_bin_seconds() * static_cast<double>(history_.lanes[lane_index].thread_count);
  const auto get_stage_and_level = [&](std::size_t bin_index) {
    const Timeline::Bin& bin = bins[bin_index];
    const double level =
        std::clamp<double>(std::round(level_count * bin.busy_seconds / capacity_seconds), 1, level_count);
    return std::pair(bin.is_rebuilding ? rebuild_index : bin.stage_index,
                     bin.busy_seconds > 0 ? static_cast<int>(level) : 0);
  };
  std::map<std::size_t, std::vector<Segment>> segments;
  for (std::size_t begin = 0, end = 0; begin < bins.size(); begin = end) {
    while (end < bins.size() && get_stage_and_level(end) == get_stage_and_level(begin)) ++end;
    const auto [stage_index, level] = get_stage_and_level(begin);
    if (level > 0) segments[stage_index].push_back({begin, end, level});
  }
  return segments;
}

}  // namespace rekindle::monitor
