#pragma once

#include <optional>
#include <string>

#include "scheduler/events.hpp"

namespace rekindle::monitor {

/// Describes rank losses and recoveries. A recovery completes when the first job after the loss succeeds.
class RecoveryTracker {
 public:
  /// Returns a message if `event` is a `WorkerLost`, or completes a recovery.
  std::optional<std::string> on_event(const detail::Event& event, double now);

 private:
  std::string record_loss(const detail::event::WorkerLost& lost, double now);
  std::string describe_recovery() const;

  std::vector<detail::WorkerId> unrecovered_ranks_;
  std::uint64_t rebuilt_partition_count_ = 0;
  double rebuild_start_seconds_ = 0;
  double rebuild_end_seconds_ = 0;
};

}  // namespace rekindle::monitor
