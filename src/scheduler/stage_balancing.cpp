// The part of `Stage` that moves work to idle workers: work stealing and speculation.
#include "scheduler/placement.hpp"
#include "scheduler/stage.hpp"

namespace rekindle::detail {
namespace {

/// A worker must have been idle for at least `seconds`, and for `partition_count` times the mean time of a partition.
struct IdleThreshold {
  double seconds;
  double partition_count;
};

/// Lower thresholds would move partitions away from their cached inputs because of timing noise.
constexpr IdleThreshold steal_threshold{.seconds = 0.3, .partition_count = 1.5};
/// For a stage that neither reads nor caches partitions, so that moving one costs nothing.
constexpr IdleThreshold free_steal_threshold{.seconds = 0, .partition_count = 0};
constexpr IdleThreshold speculation_threshold{.seconds = 1.5, .partition_count = 3};

}  // namespace

RangeSet Stage::find_runnable(RangeSet candidates) const {
  candidates.erase(finished_duplicates_);
  const auto is_available = [](const StoredInput& input) {
    return input.node->kind == NodeKind::supplied || std::ranges::all_of(input.partitions, [&](PartitionRange range) {
             return input.node->get_locations().contains(range);
           });
  };
  RangeSet runnable;
  for (const PartitionRange range : candidates) {
    pipeline_.get_root().checksums.split(range, [&](PartitionRange part) {
      if (std::ranges::all_of(pipeline_.find_inputs(services_.graph, part), is_available)) runnable.insert(part);
    });
  }
  return runnable;
}

std::vector<Assignment> Stage::distribute(const RangeSet& partitions, std::span<const WorkerId> workers) const {
  if (!run_.has_fixed_ranges) return spread_partitions(partitions, workers);
  std::vector<Assignment> assignments;
  for (const PartitionRange range : partitions) {
    pipeline_.get_root().checksums.split(range, [&](PartitionRange part) {
      assignments.push_back({workers[assignments.size() % workers.size()], part});
    });
  }
  return assignments;
}

void Stage::rebalance_tasks(double now) {
  std::vector<WorkerId> idle_workers;
  std::vector<WorkerId> busy_workers;
  for (const WorkerId worker : services_.workers.get_active_workers()) {
    std::vector<WorkerId>& group = get_outstanding(worker).empty() ? idle_workers : busy_workers;
    group.push_back(worker);
  }
  if (idle_workers.empty()) return;
  const auto sort_idle_workers = [&] {
    std::ranges::stable_sort(idle_workers, {}, [&](WorkerId worker) { return loads_[worker].idle_since; });
  };

  RangeSet unassigned = std::exchange(returned_, {});
  for (std::size_t i = 0; has_speculated_ && i < busy_workers.size(); ++i)
    unassigned.erase(get_outstanding(busy_workers[i]));
  if (const RangeSet runnable = find_runnable(std::move(unassigned)); !runnable.empty()) {
    sort_idle_workers();
    return assign_ranges(distribute(runnable, idle_workers));
  }

  const double mean_seconds = output_.task_seconds / static_cast<double>(std::max(1UZ, finished_count_));
  const auto count_idle_workers = [&](IdleThreshold threshold) -> std::size_t {
    const double min_seconds = std::max(threshold.seconds, threshold.partition_count * mean_seconds);
    return std::ranges::count_if(idle_workers, [&](WorkerId worker) {
      return now - std::max(start_time_, loads_[worker].idle_since) >= min_seconds;
    });
  };
  const auto is_supplied = [](const RddNode* input) { return input->kind == NodeKind::supplied; };
  const bool is_stealing_free = std::ranges::all_of(pipeline_.stored_inputs, is_supplied) &&
                                !pipeline_.has_preferred_locations &&
                                (is_result_stage_ || pipeline_.get_root().is_stored_by_range());
  if (!request_queued_tasks(busy_workers,
                            count_idle_workers(is_stealing_free ? free_steal_threshold : steal_threshold)))
    return;
  const std::size_t speculating_count = count_idle_workers(speculation_threshold);
  if (speculating_count == 0 || !allows_concurrent_attempts()) return;
  sort_idle_workers();
  speculate_tasks(busy_workers, std::span(idle_workers).first(speculating_count));
}

bool Stage::request_queued_tasks(std::vector<WorkerId> busy_workers, std::size_t max_worker_count) {
  std::erase_if(busy_workers, [&](WorkerId worker) { return loads_[worker].queue_state == QueueState::empty; });
  const bool covers_all_queues = busy_workers.size() <= max_worker_count;
  if (max_worker_count == 0) return covers_all_queues;
  std::ranges::stable_sort(busy_workers, std::greater<>(),
                           [&](WorkerId worker) { return get_outstanding(worker).count_elements(); });
  std::vector<PartitionRange> requested_workers;
  for (const WorkerId worker : std::span(busy_workers).first(std::min(busy_workers.size(), max_worker_count))) {
    if (std::exchange(loads_[worker].queue_state, QueueState::release_requested) != QueueState::release_requested)
      requested_workers.push_back(make_unit_range(worker));
  }
  if (!requested_workers.empty())
    services_.commands.push_back({command::Release{get_id()}, make_range_set(std::move(requested_workers))});
  return covers_all_queues;
}

void Stage::speculate_tasks(std::span<const WorkerId> busy_workers, std::span<const WorkerId> idle_workers) {
  std::vector<Assignment> assignments;
  for (const WorkerId worker : busy_workers) {
    if (idle_workers.empty()) break;
    if (loads_[worker].queue_state != QueueState::empty) continue;
    RangeSet candidates = get_outstanding(worker);
    candidates.erase(speculated_);
    const RangeSet runnable = find_runnable(std::move(candidates));
    if (runnable.empty()) continue;
    speculated_.insert(runnable);
    assignments.append_range(distribute(runnable, idle_workers.first(1)));
    idle_workers = idle_workers.subspan(1);
  }
  if (assignments.empty()) return;
  has_speculated_ = true;
  assign_ranges(std::move(assignments));
}

}  // namespace rekindle::detail
