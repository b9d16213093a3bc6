#pragma once

#include "driver/driver.hpp"

namespace rekindle::monitor {

/// Detects the first long stage of a run that has fewer partitions than the workers have task threads.
class ParallelismCheck {
 public:
  ParallelismCheck(const Cluster& cluster, detail::Driver& driver);

  /// These return the notice, once in a run.
  std::optional<std::string> on_event(const detail::Event& event, double now);
  std::optional<std::string> on_tick(double now);

 private:
  detail::Driver& driver_;
  std::size_t thread_count_ = 0;
  /// The node of the running stage if it has too few partitions, or else 0.
  detail::NodeId node_id_ = 0;
  double start_seconds_ = 0;
  bool has_reported_ = false;
};

}  // namespace rekindle::monitor
