#include "scheduler/failure_counts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cassert>

namespace rekindle::detail {
namespace {

/// A crash report identifies its task. A death without one may be caused by a task, as when memory runs out, or be
/// unrelated, so its limit is higher.
constexpr int max_crash_count = 2;
constexpr int max_death_count = 3;

}  // namespace

std::optional<Failure> FailureCounts::record_task_crash(WorkerId worker, NodeId node_id, reply::CrashReport crash) {
  assert(workers_.is_alive(worker));
  crashed_workers_.insert(worker);
  Counts& counts = counts_[{node_id, crash.partition}];
  ++counts.death_count;
  ++counts.crash_count;
  const bool is_last_worker = workers_.get_members().size() == 1;
  if (counts.crash_count < max_crash_count && !is_last_worker) return std::nullopt;
  crash.failure.message = fmt::format(
      "the task killed {}: {}", counts.crash_count > 1 ? "two workers" : "the last worker", crash.failure.message);
  return std::move(crash.failure);
}

std::optional<Failure> FailureCounts::record_task_failure(WorkerId worker, NodeId node_id,
                                                          const std::vector<PartitionId>& running_partitions) {
  assert(!workers_.is_alive(worker));
  interrupted_node_ids_.insert(node_id);
  if (crashed_workers_.contains(worker)) return std::nullopt;  // `record_task_crash` has counted this death
  const int limit = workers_.get_active_workers().empty() ? max_crash_count : max_death_count;
  std::vector<PartitionId> failed_partitions;
  for (const PartitionId partition : running_partitions) {
    if (++counts_[{node_id, partition}].death_count >= limit) failed_partitions.push_back(partition);
  }
  if (failed_partitions.empty()) return std::nullopt;
  return Failure{
      .message = fmt::format("{} workers were killed while they ran this task (partitions running on all "
                             "of them: {}). It may be running out of memory",
                             get_death_count(node_id, failed_partitions[0]), fmt::join(failed_partitions, ", ")),
      .node_id = node_id,
      .partition = failed_partitions[0],
      .restartable = true};
}

void FailureCounts::move_suspects_last(NodeId node_id, std::vector<Assignment>& assignments) const {
  std::vector<Assignment> suspects;
  for (auto [worker, range, source] : std::exchange(assignments, {})) {
    const auto last = counts_.lower_bound({node_id, range.end});
    for (auto counts = counts_.lower_bound({node_id, range.begin}); counts != last; ++counts) {
      const PartitionId suspect = counts->first.second;
      if (range.begin < suspect) assignments.push_back({worker, {range.begin, suspect}});
      suspects.push_back({worker, make_unit_range(suspect)});
      range.begin = suspect + 1;
    }
    if (!range.empty()) assignments.push_back({worker, range});
  }
  std::ranges::stable_sort(suspects, {},
                           [&](const Assignment& suspect) { return get_death_count(node_id, suspect.range.begin); });
  assignments.append_range(suspects);
}

int FailureCounts::get_death_count(NodeId node_id, PartitionId partition) const {
  const auto found = counts_.find({node_id, partition});
  return found != counts_.end() ? found->second.death_count : 0;
}

}  // namespace rekindle::detail
