#pragma once

#include <map>
#include <set>

#include "scheduler/worker_registry.hpp"

namespace rekindle::detail {

/// Counts the workers that died while they ran each task of one job, and decides when the job must fail.
class FailureCounts {
 public:
  explicit FailureCounts(const WorkerRegistry& workers) : workers_(workers) {}

  /// Records that a task of `node_id` is terminating `worker`, which is still in the registry. Returns the job's
  /// failure if the task has reached its limit.
  std::optional<Failure> record_task_crash(WorkerId worker, NodeId node_id, reply::CrashReport crash);
  /// Records that `worker`, which has been removed from the registry, died while it ran `running_partitions` of
  /// `node_id`. Returns the job's failure if one of those tasks has reached its limit.
  std::optional<Failure> record_task_failure(WorkerId worker, NodeId node_id,
                                             const std::vector<PartitionId>& running_partitions);
  /// Resets the counts of `range`: a partition that finishes has not caused the earlier deaths.
  void record_task_success(NodeId node_id, PartitionRange range) {
    if (!counts_.empty())
      counts_.erase(counts_.lower_bound({node_id, range.begin}), counts_.lower_bound({node_id, range.end}));
  }
  /// Moves each partition that ran on a lost worker to an assignment of its own at the end, so that a series of
  /// unrelated deaths interrupts different partitions.
  void move_suspects_last(NodeId node_id, std::vector<Assignment>& assignments) const;

  int get_death_count(NodeId node_id, PartitionId partition) const;
  /// Whether a worker has died with running or queued tasks of `node_id`.
  bool was_interrupted(NodeId node_id) const { return interrupted_node_ids_.contains(node_id); }

 private:
  struct Counts {
    int death_count = 0;
    /// The deaths that came with a crash report for this task.
    int crash_count = 0;
  };

  const WorkerRegistry& workers_;
  std::map<std::pair<NodeId, PartitionId>, Counts> counts_;
  std::set<NodeId> interrupted_node_ids_;
  std::set<WorkerId> crashed_workers_;
};

}  // namespace rekindle::detail
