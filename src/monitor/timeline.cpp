#include "monitor/timeline.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace rekindle::monitor {

void Timeline::Bin::merge(const Bin& other) {
  busy_seconds += other.busy_seconds;
  is_rebuilding |= other.is_rebuilding;
  // Boyer and Moore's majority vote, with weights.
  margin_seconds += stage_index == other.stage_index ? other.margin_seconds : -other.margin_seconds;
  if (margin_seconds < 0) {
    stage_index = other.stage_index;
    margin_seconds = -margin_seconds;
  }
}

void Timeline::extend_to(double end_seconds) {
  for (; end_seconds >= bin_seconds_ * bin_count; bin_seconds_ *= 2) {
    for (std::vector<Bin>& lane : lanes_) {
      for (std::size_t bin_index = 1; bin_index < bin_count; ++bin_index)
        lane[bin_index / 2].merge(std::exchange(lane[bin_index], {}));
    }
  }
}

void Timeline::add_interval(std::size_t lane_index, double begin_seconds, double end_seconds, std::size_t stage_index,
                            bool is_rebuilding) {
  assert(lane_index < lanes_.size());
  extend_to(end_seconds);
  const auto get_bin_index = [&](double time) {
    return std::min(bin_count - 1, static_cast<std::size_t>(std::max(0.0, time) / bin_seconds_));
  };
  for (std::size_t bin_index = get_bin_index(begin_seconds); bin_index <= get_bin_index(end_seconds); ++bin_index) {
    const double bin_start_seconds = static_cast<double>(bin_index) * bin_seconds_;
    const double seconds = std::max(
        0.0, std::min(end_seconds, bin_start_seconds + bin_seconds_) - std::max(begin_seconds, bin_start_seconds));
    lanes_[lane_index][bin_index].merge({seconds, stage_index, seconds, is_rebuilding});
  }
}

}  // namespace rekindle::monitor
