#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rekindle::monitor {

/// The utilisation of each lane, in a fixed number of time bins whose width doubles as the run gets longer.
class Timeline {
 public:
  static constexpr std::size_t bin_count = 1024;

  struct Bin {
    double busy_seconds = 0;
    /// The stage with the majority of the busy time, if there is one, and its margin over all other stages.
    std::size_t stage_index = 0;
    double margin_seconds = 0;
    bool is_rebuilding = false;

    void merge(const Bin& other);
  };

  explicit Timeline(std::size_t lane_count) : lanes_(lane_count, std::vector<Bin>(bin_count)) {}

  /// Times are in seconds since the run began.
  void add_interval(std::size_t lane_index, double begin_seconds, double end_seconds, std::size_t stage_index,
                    bool is_rebuilding);
  /// Widens the bins until they cover `end_seconds`.
  void extend_to(double end_seconds);

  double get_bin_seconds() const { return bin_seconds_; }
  const std::vector<Bin>& get_bins(std::size_t lane_index) const { return lanes_[lane_index]; }

 private:
  std::vector<std::vector<Bin>> lanes_;
  double bin_seconds_ = 1e-6;
};

}  // namespace rekindle::monitor
