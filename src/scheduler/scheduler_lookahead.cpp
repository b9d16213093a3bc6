// The part of `Scheduler` that sends a job's next steps ahead, so that workers go on without waiting for the driver.
#include <ranges>

#include "scheduler/placement.hpp"
#include "scheduler/scheduler.hpp"

namespace rekindle::detail {
namespace {

/// Steps follow only a stage that took at most this long before. A longer one gains nothing, and may need rebalancing.
constexpr double max_stage_seconds = 0.02;
/// A shuffle is sent ahead only if it is small enough for each worker to fetch from all others.
constexpr std::size_t max_shuffle_worker_count = 16;
constexpr std::uint64_t max_shuffle_bytes_per_worker = 256 << 10;
constexpr std::size_t max_step_count = 16;

}  // namespace

void Scheduler::send_steps_ahead(const Stage& first_stage) {
  if (!settings_.sends_steps_ahead || job_->has_lost_worker || !abandoned_attempts_.empty()) return;
  const std::size_t worker_count = workers_.get_active_workers().size();
  const auto count_workers = [&](const RddNode& node) {
    return std::min<std::size_t>(node.partition_count, workers_.get_slot_count());
  };
  const RddNode* previous = &first_stage.get_pipeline().get_root();
  std::vector<NodeId> expected_ids{previous->id};

  for (const PendingStage& pending : job_->pending_stages | std::views::reverse) {
    if (std::ranges::contains(expected_ids, pending.node_id)) continue;
    RddNode& node = graph_.at(pending.node_id);
    // Each worker waits for the previous step, so it must have had a part in it.
    const bool has_same_workers =
        node.partition_count == previous->partition_count ||
        (count_workers(node) == count_workers(*previous) && worker_count == workers_.get_slot_count());
    if (expected_ids.size() == max_step_count || !has_same_workers || node.is_lineage_truncated() ||
        !node.checksums.empty() || !node.get_locations().empty() ||
        pending.missing_partitions != PartitionRange{0, node.partition_count})
      return;
    const auto history = stage_history_.find(previous->code_id);
    const bool follows_stage = previous->kind != NodeKind::shuffled;
    if (follows_stage && (history == stage_history_.end() || history->second.seconds > max_stage_seconds)) return;

    if (node.kind == NodeKind::shuffled) {
      if (node.dependencies[0].parent != previous->id || worker_count > max_shuffle_worker_count ||
          history->second.size_bytes > max_shuffle_bytes_per_worker * worker_count)
        return;
      ExchangeCoordinator::Plan plan = exchange_coordinator_.send_shuffle_ahead(node, last_step_id_);
      early_steps_.push_back({last_step_id_, node.id, std::move(plan)});
    } else {
      temporary_storage_.plan_ancestors(node);
      Pipeline pipeline(graph_, node);
      if (pipeline.has_side_effects ||
          !Placement(graph_, workers_, pipeline).are_inputs_on_default_workers(expected_ids))
        return;
      auto stage = make_stage(std::move(pipeline), &pending == &job_->pending_stages.front(), last_step_id_);
      stage->start(workers_.get_default_assignments(node.partition_count), true, first_stage.get_start_time());
      early_steps_.push_back({last_step_id_, node.id, std::move(stage)});
    }
    expected_ids.push_back(node.id);
    previous = &node;
  }
}

void Scheduler::adopt_early_step(double now) {
  EarlyStep step = std::move(early_steps_.front());
  early_steps_.pop_front();
  if (auto* stage = std::get_if<std::unique_ptr<Stage>>(&step.work)) {
    stage_ = std::move(*stage);
    events.emplace_back(event::StageStarted{step.step_id, step.node_id, stage_->get_partition_count()});
  } else {
    shuffling_id_ = step.node_id;
    exchange_coordinator_.await(std::get<ExchangeCoordinator::Plan>(std::move(step.work)));
  }
  // Before the replies, which could complete a fetch whose receiver has since died.
  if (job_->has_lost_worker || job_->abort_event) exchange_coordinator_.cancel_fetch();
  for (auto& [worker, reply] : step.replies) dispatch_reply(worker, reply, now);
  if (!stage_) return;
  for (WorkerId worker = 0; job_->has_lost_worker && std::cmp_less(worker, workers_.get_id_limit()); ++worker) {
    if (!workers_.is_alive(worker) && !stage_->get_outstanding(worker).empty()) stage_->on_worker_lost(worker);
  }
  if (job_->abort_event) stage_->cancel_tasks(now);
}

}  // namespace rekindle::detail
