#pragma once

#include <cstdint>

namespace rekindle::detail {

struct SchedulerSettings {
  /// Whether the run continues after the loss of a worker. If not, no replicas are made.
  bool is_fault_tolerant = true;
  /// The sum of the workers' memory budgets.
  std::uint64_t budget_bytes = ~std::uint64_t{0};
  /// Whether running tasks may get speculative attempts although their operators are not declared pure.
  bool speculation = false;
  /// Whether the commands for a job's next steps may be sent while a short stage runs.
  bool sends_steps_ahead = true;
  /// Bounds the driver's memory for recovery: half for the lineage since the last recovery point, half for history.
  std::int64_t max_lineage_bytes = 256 << 20;
};

}  // namespace rekindle::detail
