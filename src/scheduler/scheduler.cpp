// The scheduler's inputs: jobs, replies, losses and time.
#include "scheduler/scheduler.hpp"

#include <fmt/format.h>

#include <cassert>

namespace rekindle::detail {
namespace {

std::size_t count_ended_partitions(const reply::Finished& finished) { return finished.range.size(); }
std::size_t count_ended_partitions(const reply::Failed& failed) { return failed.range.size(); }
std::size_t count_ended_partitions(const reply::Returned& returned) {
  return make_range_set(returned.ranges).count_elements();
}

/// 0 for a reply that belongs to no step.
StepId get_step_id(const Reply& reply) {
  const auto get_id = [](const auto& content) -> StepId {
    if constexpr (requires { content.stage_id; }) return content.stage_id;
    if constexpr (requires { content.step_id; }) return content.step_id;
    return 0;
  };
  return std::visit(get_id, reply);
}

}  // namespace

Scheduler::Scheduler(const std::vector<WorkerInfo>& workers, SchedulerSettings settings)
    : settings_(settings),
      workers_(workers),
      graph_(commands),
      exchange_coordinator_(graph_, workers_, commands, events, last_step_id_),
      replication_policy_(graph_, workers_, settings_),
      temporary_storage_(graph_) {
  settings_.is_fault_tolerant = settings.is_fault_tolerant && workers.size() > 1;
}

void Scheduler::submit_job(NodeId node_id, PartitionRange partitions, std::uint64_t max_result_bytes, double now) {
  assert(!job_ && !stage_ && shuffling_id_ == 0 && early_steps_.empty());
  assert(graph_.at(node_id).handle_count > 0);
  const PendingStage result_stage{node_id, partitions};
  job_.emplace(Job{.result_stage = result_stage,
                   .max_result_bytes = max_result_bytes,
                   .delivered_ranges = {},
                   .pending_stages = {result_stage},
                   .failure_counts = FailureCounts(workers_)});
  replication_policy_.on_job_started();
  events.emplace_back(event::JobStarted{node_id});
  advance(now);
}

void Scheduler::abort_job(event::JobEnded abort_event, double now) {
  if (job_ && !job_->abort_event) job_->abort_event = std::move(abort_event);
  if (stage_) stage_->cancel_tasks(now);
  exchange_coordinator_.cancel_fetch();
}

void Scheduler::cancel_job(double now) {
  abort_job({.failure = std::nullopt, .cancelled = true}, now);
  advance(now);
}

void Scheduler::on_tick(double now) {
  exchange_coordinator_.on_tick(now);
  advance(now);
}

Scheduler::EarlyStep* Scheduler::find_early_step(StepId step_id) {
  const auto step = std::ranges::find(early_steps_, step_id, &EarlyStep::step_id);
  return step != early_steps_.end() ? &*step : nullptr;
}

void Scheduler::on_reply(WorkerId worker, Reply& reply, double now) {
  if (!workers_.is_alive(worker)) return;
  if (auto* crash = std::get_if<reply::CrashReport>(&reply)) return handle_crash(worker, *crash, now);
  if (EarlyStep* step = early_steps_.empty() ? nullptr : find_early_step(get_step_id(reply))) {
    step->replies.emplace_back(worker, std::move(reply));
  } else {
    dispatch_reply(worker, reply, now);
  }
}

void Scheduler::dispatch_reply(WorkerId worker, Reply& reply, double now) {
  const auto dispatch = [&](auto& content) {
    if constexpr (requires { handle_reply(*stage_, worker, content, now); }) {
      assert(content.stage_id <= last_step_id_);
      if (stage_ && stage_->get_id() == content.stage_id) {
        handle_reply(*stage_, worker, content, now);
      } else if constexpr (requires { count_ended_partitions(content); }) {
        abandoned_attempts_.remove_ended(content.stage_id, worker, count_ended_partitions(content));
      }
    } else if constexpr (requires { exchange_coordinator_.on_reply(worker, content, now); }) {
      exchange_coordinator_.on_reply(worker, content, now);
    }
  };
  std::visit(dispatch, reply);
}

void Scheduler::handle_reply(Stage& stage, WorkerId worker, reply::Started& started, double) {
  events.emplace_back(event::StageProgressed{stage.on_task_started(worker, started)});
}

void Scheduler::handle_reply(Stage& stage, WorkerId worker, reply::Finished& finished, double now) {
  const RddNode& node = stage.get_pipeline().get_root();
  job_->failure_counts.record_task_success(node.id, finished.range);
  if (!stage.on_task_finished(worker, finished, now)) return;
  if (stage.is_result_stage()) {
    job_->delivered_ranges.push_back(finished.range);
    job_->delivered_count += finished.range.size();
  }
  const bool is_rebuilt =
      has_lost_workers_ && node.kind != NodeKind::partial_results && node.checksums.overlaps(finished.range);
  events.emplace_back(std::in_place_type<event::TaskFinished>, worker, node.id, is_rebuilt, std::move(finished));
}

void Scheduler::handle_reply(Stage& stage, WorkerId worker, reply::Failed& failed, double now) {
  stage.on_tasks_returned(worker, {&failed.range, 1}, now);
  fail_job(std::move(failed.failure), now);
}

void Scheduler::handle_reply(Stage& stage, WorkerId worker, reply::Returned& returned, double now) {
  stage.on_tasks_returned(worker, returned.ranges, now);
}

void Scheduler::handle_crash(WorkerId worker, reply::CrashReport& crash, double now) {
  const EarlyStep* step = find_early_step(crash.stage_id);
  if (step == nullptr && (!stage_ || stage_->get_id() != crash.stage_id)) return;
  const NodeId node_id = step != nullptr ? step->node_id : stage_->get_node_id();
  if (auto failure = job_->failure_counts.record_task_crash(worker, node_id, std::move(crash)))
    fail_job(std::move(*failure), now);
}

void Scheduler::on_worker_lost(WorkerId worker, double now) {
  if (!workers_.is_alive(worker)) return;
  const bool was_spare = !workers_.is_active(worker);
  has_lost_workers_ |= !was_spare;
  events.emplace_back(event::WorkerLost{worker, was_spare, workers_.remove_worker(worker)});
  for (const NodeId node_id : graph_.remove_worker(worker)) replication_policy_.request_replication(node_id);
  graph_.check_invariants(workers_);
  exchange_coordinator_.on_worker_lost(worker, now);
  abandoned_attempts_.remove_worker(worker);
  temporary_storage_.invalidate_plan();
  if (stage_ && !stage_->get_outstanding(worker).empty()) {
    auto failure =
        job_->failure_counts.record_task_failure(worker, stage_->get_node_id(), stage_->on_worker_lost(worker));
    if (failure) fail_job(std::move(*failure), now);
  }
  if (job_) {
    job_->pending_stages = {job_->result_stage};
    job_->has_lost_worker = true;
  }
  if (!settings_.is_fault_tolerant && !workers_.get_active_workers().empty()) {
    fail_job({.message = fmt::format("rank {} died, and live recovery is off", worker), .restartable = true}, now);
  }
  advance(now);
}

}  // namespace rekindle::detail
