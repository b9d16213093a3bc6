// The part of `Scheduler` that selects the next stage or exchange of a job.
#include <fmt/format.h>

#include <cassert>
#include <ranges>

#include "scheduler/placement.hpp"
#include "scheduler/scheduler.hpp"

namespace rekindle::detail {

void Scheduler::advance(double now) {
  while (job_ && !exchange_coordinator_.is_busy()) {
    if (auto failure = exchange_coordinator_.take_failure()) fail_job(std::move(*failure), now);
    if (workers_.get_active_workers().empty()) fail_job({.message = "all workers are lost", .restartable = true}, now);
    if (stage_) {
      stage_->advance(now);
      if (exchange_coordinator_.is_busy() || !stage_->has_ended(now)) return;
      end_stage(now);
    } else if (shuffling_id_ != 0) {
      end_shuffle();
    } else if (!early_steps_.empty()) {
      adopt_early_step(now);
    } else if (!job_->abort_event && replication_policy_.has_requests()) {
      if (const Copies copies = replication_policy_.process_next_request(); !copies.empty())
        exchange_coordinator_.start_copies(copies);
    } else if (job_->abort_event || job_->pending_stages.empty()) {
      end_job();
    } else if (check_blocked()) {
      return;
    } else {
      submit_missing_tasks(now);
    }
  }
}

bool Scheduler::check_blocked() {
  if (abandoned_attempts_.empty()) return false;
  RddNode& node = graph_.at(job_->pending_stages.back().node_id);
  const auto worker = abandoned_attempts_.find_conflict(Pipeline(graph_, node).get_impure_code_ids(graph_));
  if (worker && !std::exchange(job_->has_reported_blocking, true))
    events.emplace_back(event::JobBlocked{node.id, *worker});
  return worker.has_value();
}

RangeSet Scheduler::find_undelivered() const {
  RangeSet partitions = job_->result_stage.missing_partitions;
  if (job_->delivered_count == partitions.count_elements()) return {};
  partitions.erase(make_range_set(job_->delivered_ranges));
  return partitions;
}

void Scheduler::submit_missing_tasks(double now) {
  assert(!stage_ && shuffling_id_ == 0 && !job_->abort_event);
  const bool is_result_stage = job_->pending_stages.size() == 1;
  RddNode& node = graph_.at(job_->pending_stages.back().node_id);
  RangeSet partitions;
  if (is_result_stage) {
    partitions = find_undelivered();
  } else if (node.is_live() && !node.is_complete()) {
    // A node is no longer live if its reader was sent ahead, and has since been replicated.
    for (const PartitionRange range : job_->pending_stages.back().missing_partitions)
      partitions.insert(node.get_locations().find_missing(range));
  }
  if (partitions.empty()) {
    temporary_storage_.release_inputs(node.id);
    job_->pending_stages.pop_back();
    return;
  }
  assert(node.is_live() && (is_result_stage || node.is_stored()));
  if (node.is_lineage_truncated()) {
    return fail_job({.message = "both replicas of a partition are lost, and its lineage was truncated to bound the "
                                "driver's memory",
                     .node_id = node.id,
                     .partition = partitions.get_bounds().begin,
                     .restartable = true},
                    now);
  }

  temporary_storage_.plan_ancestors(node);
  if (node.kind == NodeKind::shuffled) return submit_shuffle(node);

  partitions = node.checksums.expand(partitions);
  Pipeline pipeline(graph_, node);
  std::vector<PendingStage> missing_inputs;
  for (const StoredInput& input : pipeline.find_inputs(graph_, partitions)) {
    if (input.node->kind == NodeKind::supplied || input.node->is_complete()) continue;
    RangeSet missing;
    for (const PartitionRange range : input.partitions) missing.insert(input.node->get_locations().find_missing(range));
    if (!missing.empty()) missing_inputs.push_back({input.node->id, std::move(missing)});
  }
  if (missing_inputs.empty()) return start_stage(std::move(pipeline), partitions, now);
  // The oldest node is pushed last and computed first.
  std::ranges::sort(missing_inputs, std::greater<>(), &PendingStage::node_id);
  job_->pending_stages.append_range(missing_inputs);
}

void Scheduler::submit_shuffle(RddNode& shuffled) {
  const RddNode& map_output = graph_.at(shuffled.dependencies[0].parent);
  assert(map_output.kind == NodeKind::map_output);
  if (map_output.partition_count > 0 && !map_output.is_complete())
    return job_->pending_stages.push_back({map_output.id, PartitionRange{0, map_output.partition_count}});
  shuffling_id_ = shuffled.id;
  exchange_coordinator_.start_shuffle(shuffled);
}

command::OutputMode Scheduler::select_output_mode(const Pipeline& pipeline, bool is_result_stage) const {
  const RddNode& node = pipeline.get_root();
  if (node.kind == NodeKind::partial_results) return command::OutputMode::partial_results;
  if (is_result_stage) return command::OutputMode::send_to_driver;
  if (node.kind == NodeKind::map_output) return command::OutputMode::map_output;
  if (node.level == StorageLevel::disk) return command::OutputMode::on_disk;
  const bool is_locally_recomputable = pipeline.stored_inputs.empty() && !pipeline.has_side_effects;
  if (node.level == StorageLevel::memory && is_locally_recomputable && !node.is_recovery_point)
    return command::OutputMode::droppable;
  return command::OutputMode::spillable;
}

std::unique_ptr<Stage> Scheduler::make_stage(Pipeline pipeline, bool is_result_stage, StepId predecessor_id) {
  RddNode& node = pipeline.get_root();
  const command::OutputMode output_mode = select_output_mode(pipeline, is_result_stage);
  if (output_mode == command::OutputMode::droppable) {
    std::vector<NodeId>& recompute_dependencies = graph_.get_block_locations(node).recompute_dependencies;
    recompute_dependencies.clear();
    for (RddNode* member : pipeline.members) {
      member->is_recompute_dependency = true;
      recompute_dependencies.push_back(member->id);
    }
  }

  const bool may_recompute = settings_.is_fault_tolerant || output_mode == command::OutputMode::droppable;
  const command::Run run{.stage_id = ++last_step_id_,
                         .predecessor_id = predecessor_id,
                         .node_id = node.id,
                         .partition_count = node.partition_count,
                         .output_mode = output_mode,
                         .needs_checksum = may_recompute && !pipeline.is_trusted && !is_result_stage &&
                                           node.kind != NodeKind::partial_results,
                         .has_fixed_ranges = node.is_stored_by_range() && !node.checksums.empty() && !is_result_stage,
                         .report_each_partition = pipeline.has_side_effects,
                         .report_starts = job_->failure_counts.was_interrupted(node.id),
                         .max_result_bytes = is_result_stage ? job_->max_result_bytes : 0};
  const Stage::Services services{graph_, workers_, exchange_coordinator_, commands, job_->failure_counts};
  return std::make_unique<Stage>(services, run, std::move(pipeline), is_result_stage, settings_.speculation);
}

void Scheduler::start_stage(Pipeline pipeline, const RangeSet& partitions, double now) {
  const RddNode& node = pipeline.get_root();
  const bool is_result_stage = job_->pending_stages.size() == 1;
  std::unique_ptr<Stage> stage = make_stage(std::move(pipeline), is_result_stage, 0);
  Placement placement(graph_, workers_, stage->get_pipeline());
  const bool are_inputs_local = !stage->has_fixed_ranges() && placement.are_inputs_on_default_workers();
  // The event precedes that of the exchange which copies the inputs.
  events.emplace_back(event::StageStarted{stage->get_id(), node.id, partitions.count_elements()});
  stage->start(placement.assign(partitions, !is_result_stage && !node.is_stored_by_range(), stage->has_fixed_ranges()),
               are_inputs_local, now);
  stage_ = std::move(stage);
  if (are_inputs_local && !is_result_stage && node.checksums.empty() &&
      partitions == PartitionRange{0, node.partition_count})
    send_steps_ahead(*stage_);
}

void Scheduler::end_stage(double now) {
  const std::unique_ptr<Stage> stage = std::move(stage_);
  events.emplace_back(event::StageEnded{stage->get_id()});
  const Pipeline& pipeline = stage->get_pipeline();
  RddNode& node = pipeline.get_root();
  for (RddNode* input : pipeline.stored_inputs) replication_policy_.on_node_read(*input);
  if (stage->stores_output()) {
    store_output(node, stage->take_output(), now);
    replication_policy_.on_node_computed(node, pipeline.stored_inputs);
  }
  if (!stage->has_outstanding() || stage->allows_concurrent_attempts()) return;
  for (const WorkerId worker : workers_.get_active_workers()) {
    if (const std::size_t partition_count = stage->get_outstanding(worker).count_elements(); partition_count > 0)
      abandoned_attempts_.add(stage->get_id(), worker, partition_count, pipeline.get_impure_code_ids(graph_));
  }
}

void Scheduler::store_output(RddNode& node, Stage::Output output, double now) {
  const auto worker_count = static_cast<double>(std::max(1UZ, workers_.get_active_workers().size()));
  stage_history_[node.code_id] = {output.task_seconds / worker_count, output.size_bytes};
  if (const auto mismatch = graph_.record_checksums(node, std::move(output.checksums))) {
    const std::string extent =
        mismatch->size() > 1 ? fmt::format("in one of partitions {} to {}, ", mismatch->begin, mismatch->end - 1) : "";
    return fail_job({extent + std::string(nondeterminism_message), node.id, mismatch->begin}, now);
  }
  BlockLocations& locations = graph_.get_block_locations(node);
  const auto is_lost = [&](const Assignment& location) { return !workers_.is_alive(location.worker); };
  const bool has_lost_output = job_->has_lost_worker && std::erase_if(output.locations, is_lost) > 0;
  graph_.add_block_locations(node, output.locations);
  locations.has_lost_partitions |= has_lost_output;
  locations.sparse_parts = has_lost_output ? std::nullopt : std::move(output.sparse_parts);
  locations.size_bytes += output.size_bytes;
  locations.task_seconds += output.task_seconds;
}

void Scheduler::end_shuffle() {
  RddNode& shuffled = graph_.at(std::exchange(shuffling_id_, 0));
  replication_policy_.on_node_computed(shuffled, {&graph_.at(shuffled.dependencies[0].parent)});
  if (!replication_policy_.has_requests()) return;
  for (const PendingStage& pending : job_->pending_stages | std::views::reverse) {
    if (pending.node_id <= shuffled.id || graph_.at(pending.node_id).kind == NodeKind::shuffled) continue;
    const Pipeline reader(graph_, graph_.at(pending.node_id));
    if (std::ranges::contains(reader.stored_inputs, &shuffled))
      return replication_policy_.discard_useless_request(shuffled, reader.stored_inputs);
  }
}

void Scheduler::end_job() {
  assert(!stage_ && early_steps_.empty() && !exchange_coordinator_.is_busy());
  temporary_storage_.release_all();
  replication_policy_.on_job_ended(!job_->abort_event);
  graph_.check_invariants(workers_);
  events.emplace_back(job_->abort_event.value_or(event::JobEnded{}));
  job_.reset();
}

}  // namespace rekindle::detail
