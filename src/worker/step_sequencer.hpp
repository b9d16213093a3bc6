#pragma once

#include <deque>

#include "protocol/protocol.hpp"

namespace rekindle::detail {

/// Tracks a worker's part in each stage and fetch, and holds back the commands that were sent ahead of their
/// predecessors. Work is counted in partitions for a stage, and in commands for a fetch. Not thread-safe.
class StepSequencer {
 public:
  enum class Status : std::uint8_t {
    /// Its command has not arrived, or some of its work remains.
    pending,
    complete,
    /// Some of its work has failed, or was returned or cancelled.
    incomplete,
  };
  struct ReadyRun {
    command::Run run;
    std::vector<Assignment> assignments;
    /// If false, the caller returns the ranges to the driver. Their work has been ended.
    bool can_start = true;
  };

  void add_work(StepId step_id, std::size_t amount);
  void end_work(StepId step_id, std::size_t amount, bool has_succeeded);
  /// Adds the work of a stage, for `take_ready_run`.
  void add_run(const command::Run& run, std::vector<Assignment> assignments);
  /// Ends all work of the step.
  void cancel(StepId step_id);

  /// The next run that no longer waits for its predecessor.
  std::optional<ReadyRun> take_ready_run();
  /// Step 0 is complete.
  Status get_status(StepId step_id) const;
  bool is_idle() const { return open_steps_.empty(); }

 private:
  struct OpenStep {
    StepId step_id;
    std::size_t remaining_work;
  };

  void mark_incomplete(StepId step_id);

  StepId last_step_id_ = 0;
  std::vector<OpenStep> open_steps_;
  /// Only the latest are kept, since the driver sends a bounded number of steps ahead.
  std::deque<StepId> incomplete_step_ids_;
  std::vector<ReadyRun> waiting_runs_;
};

}  // namespace rekindle::detail
