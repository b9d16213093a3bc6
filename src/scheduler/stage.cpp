// The life cycle of a stage's tasks.
#include "scheduler/stage.hpp"

#include <cassert>
#include <numeric>

namespace rekindle::detail {
namespace {

/// How long a failed job waits for its other tasks, so that they do not write while it cleans up.
constexpr double cancel_timeout_seconds = 0.5;

}  // namespace

Stage::Stage(Services services, command::Run run, Pipeline pipeline, bool is_result_stage, bool speculation)
    : services_(services),
      run_(run),
      pipeline_(std::move(pipeline)),
      is_result_stage_(is_result_stage),
      speculation_(speculation),
      loads_(services.workers.get_id_limit()) {
  if (run_.output_mode == command::OutputMode::map_output) output_.sparse_parts.emplace();
}

void Stage::start(std::vector<Assignment> assignments, bool are_inputs_local, double now) {
  for (const Assignment& assignment : assignments) partition_count_ += assignment.range.size();
  start_time_ = now;
  if (stores_output()) finished_ranges_.reserve(assignments.size());
  next_rebalance_time_ = now + rebalance_interval_seconds;
  if (are_inputs_local) {
    send_run(std::move(assignments));
  } else {
    assign_ranges(std::move(assignments));
  }
  run_.predecessor_id = 0;
}

bool Stage::allows_concurrent_attempts() const {
  return !pipeline_.has_side_effects && (speculation_ || pipeline_.get_impure_code_ids(services_.graph).empty());
}

void Stage::assign_ranges(std::vector<Assignment> assignments) {
  assert(pending_assignments_.empty() && !cancel_time_);
  std::map<std::pair<NodeId, WorkerId>, RangeSet> missing_inputs;
  for (const auto& [worker, range, source] : assignments) {
    assert(services_.workers.is_active(worker));
    for (const StoredInput& input : pipeline_.find_inputs(services_.graph, range)) {
      for (const PartitionRange input_range : input.partitions) {
        const RangeSet missing = input.node->get_locations().find_missing(input_range, worker);
        if (!missing.empty()) missing_inputs[{input.node->id, worker}].insert(missing);
      }
    }
  }
  Copies copies;
  for (const auto& [key, partitions] : missing_inputs) {
    for (const PartitionRange range : partitions) copies[key.first].push_back({key.second, range});
  }
  std::erase_if(copies, [&](const auto& entry) {
    RddNode& node = services_.graph.at(entry.first);
    if (node.kind != NodeKind::supplied) return false;
    services_.graph.add_block_locations(node, entry.second);
    services_.commands.push_back(make_multicast(command::Supply{node.id}, entry.second));
    return true;
  });
  pending_assignments_ = std::move(assignments);
  if (copies.empty()) return launch_pending();
  services_.exchange_coordinator.start_copies(copies);
}

void Stage::launch_pending() {
  std::vector<Assignment> assignments;
  for (const Assignment& assignment : std::exchange(pending_assignments_, {})) {
    const auto is_local = [&](const StoredInput& input) {
      return std::ranges::all_of(input.partitions, [&](PartitionRange range) {
        return input.node->get_locations().contains(range, assignment.worker);
      });
    };
    if (services_.workers.is_alive(assignment.worker) && !finished_duplicates_.overlaps(assignment.range) &&
        std::ranges::all_of(pipeline_.find_inputs(services_.graph, assignment.range), is_local)) {
      assignments.push_back(assignment);
    } else {
      returned_.insert(assignment.range);
      speculated_.erase(assignment.range);
    }
  }
  send_run(std::move(assignments));
}

void Stage::send_run(std::vector<Assignment> assignments) {
  if (assignments.empty()) return;
  if (const Checksums& checksums = pipeline_.get_root().checksums; !checksums.empty()) {
    for (const Assignment& whole : std::exchange(assignments, {}))
      checksums.split(whole.range, [&](PartitionRange part) { assignments.push_back({whole.worker, part}); });
  }
  if (run_.report_starts && !run_.has_fixed_ranges)
    services_.failure_counts.move_suspects_last(run_.node_id, assignments);
  for (const auto& [worker, range, source] : assignments) {
    WorkerLoad& load = loads_[worker];
    assert(!load.outstanding.overlaps(range));
    load.outstanding.insert(range);
    if (load.queue_state == QueueState::empty) load.queue_state = QueueState::may_have_tasks;
    outstanding_count_ += range.size();
  }
  Multicast multicast = make_multicast(run_, std::move(assignments));
  for (RddNode* member : pipeline_.members) services_.graph.define_on_workers(*member, multicast.workers);
  services_.commands.push_back(std::move(multicast));
}

void Stage::remove_outstanding(WorkerId worker, PartitionRange range, double now) {
  WorkerLoad& load = loads_[worker];
  assert(load.outstanding.contains(range));
  load.outstanding.erase(range);
  outstanding_count_ -= range.size();
  if (load.outstanding.empty()) load.idle_since = now;
  for (auto task = reached_partitions_.lower_bound({worker, range.begin});
       task != reached_partitions_.end() && task->first < std::pair(worker, range.end);
       task = reached_partitions_.erase(task))
    running_progress_ -= task->second - task->first.second;
}

std::size_t Stage::on_task_started(WorkerId worker, const reply::Started& started) {
  PartitionId& reached =
      reached_partitions_.try_emplace({worker, started.first_partition}, started.first_partition).first->second;
  running_progress_ += started.partition - std::exchange(reached, started.partition);
  return std::min(finished_count_ + running_progress_, partition_count_ - 1);
}

bool Stage::on_task_finished(WorkerId worker, const reply::Finished& finished, double now) {
  const PartitionRange range = finished.range;
  remove_outstanding(worker, range, now);
  if (has_speculated_) {
    if (finished_duplicates_.overlaps(range)) {
      returned_.insert(range);
      speculated_.erase(range);
      return false;
    }
    finished_duplicates_.insert(range);
  }
  finished_count_ += range.size();
  output_.size_bytes += finished.size_bytes;
  output_.task_seconds += finished.seconds;
  if (stores_output()) finished_ranges_.push_back({worker, {range, finished.checksum, finished.record_count}});
  if (finished.bucket_ranges.empty() && finished.record_count > 0) output_.sparse_parts.reset();
  for (std::size_t i = 0; output_.sparse_parts && i < finished.bucket_ranges.size(); ++i)
    output_.sparse_parts->push_back({worker, range, finished.bucket_ranges[i]});
  if (finished_count_ == partition_count_ && has_outstanding()) cancel_tasks(now);
  return true;
}

void Stage::on_tasks_returned(WorkerId worker, std::span<const PartitionRange> ranges, double now) {
  loads_[worker].queue_state = ranges.empty() ? QueueState::empty : QueueState::may_have_tasks;
  for (const PartitionRange range : ranges) {
    remove_outstanding(worker, range, now);
    returned_.insert(range);
    next_rebalance_time_ = now;
  }
}

std::vector<PartitionId> Stage::on_worker_lost(WorkerId worker) {
  const RangeSet outstanding = loads_[worker].outstanding;
  std::vector<PartitionId> running_partitions;
  for (const auto& [task, partition] : reached_partitions_) {
    if (task.first == worker) running_partitions.push_back(partition);
  }
  // A worker's first partition starts at once, whether or not the worker reports that.
  if (running_partitions.empty() && !run_.report_starts) running_partitions.push_back(outstanding.get_bounds().begin);
  std::erase_if(running_partitions,
                [&](PartitionId partition) { return finished_duplicates_.contains(make_unit_range(partition)); });
  for (const PartitionRange range : outstanding) remove_outstanding(worker, range, 0);
  returned_.insert(outstanding);
  speculated_.erase(outstanding);
  run_.report_starts = true;
  return running_partitions;
}

void Stage::advance(double now) {
  assert(!services_.exchange_coordinator.is_busy());
  if (!pending_assignments_.empty()) launch_pending();
  if (cancel_time_ || !has_outstanding() || now < next_rebalance_time_) return;
  next_rebalance_time_ = now + rebalance_interval_seconds;
  rebalance_tasks(now);
}

void Stage::cancel_tasks(double now) {
  if (cancel_time_) return;
  cancel_time_ = now;
  pending_assignments_.clear();
  RangeSet busy_workers;
  for (const WorkerId worker : services_.workers.get_active_workers()) {
    if (!get_outstanding(worker).empty()) busy_workers.insert(make_unit_range(worker));
  }
  services_.commands.push_back({command::Cancel{get_id()}, std::move(busy_workers)});
}

bool Stage::has_ended(double now) const {
  if (finished_count_ == partition_count_) return true;
  if (cancel_time_ && now >= *cancel_time_ + cancel_timeout_seconds) return true;
  return !has_outstanding() && pending_assignments_.empty();
}

Stage::Output Stage::take_output() {
  // Ranges usually ascend with their workers, so a counting sort by worker leaves little for a comparison sort.
  std::vector<std::uint32_t> offsets(loads_.size() + 1);
  for (const FinishedRange& finished : finished_ranges_) ++offsets[finished.worker + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<const FinishedRange*> sorted(finished_ranges_.size());
  for (const FinishedRange& finished : finished_ranges_) sorted[offsets[finished.worker]++] = &finished;
  const auto get_begin = [](const FinishedRange* finished) { return finished->totals.range.begin; };
  if (!std::ranges::is_sorted(sorted, {}, get_begin)) std::ranges::sort(sorted, {}, get_begin);

  const RddNode& root = pipeline_.get_root();
  const bool can_join_ranges = !root.is_stored_by_range() && root.checksums.empty();
  output_.locations.reserve(sorted.size());
  output_.checksums.reserve(sorted.size());
  for (const FinishedRange* finished : sorted) {
    const auto& [worker, totals] = *finished;
    if (can_join_ranges && !output_.locations.empty() && output_.locations.back().worker == worker &&
        output_.locations.back().range.end == totals.range.begin) {
      RangeChecksum& last = output_.checksums.back();
      output_.locations.back().range.end = last.range.end = totals.range.end;
      last.checksum += totals.checksum;
      last.record_count += totals.record_count;
    } else {
      output_.locations.push_back({worker, totals.range});
      output_.checksums.push_back(totals);
    }
  }
  if (finished_count_ < root.partition_count) output_.sparse_parts.reset();
  return std::move(output_);
}

}  // namespace rekindle::detail
