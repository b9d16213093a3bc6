#include "scheduler/replication_policy.hpp"

#include <cassert>

namespace rekindle::detail {
namespace {

// A node becomes a recovery point once its replay would take this many stages:
/// if the replay retains much memory on the workers or the driver, or takes over `max_replay_seconds`;
constexpr std::uint32_t expensive_replay_stage_count = 4;
/// if the node is no larger than the average of those stages;
constexpr std::uint32_t small_node_stage_count = 6;
/// if copying the node takes at most 1 / `min_replay_to_copy_ratio` of the replay's time;
constexpr std::uint32_t cheap_copy_stage_count = 12;
/// and in any case.
constexpr std::uint32_t max_replay_stage_count = 24;

constexpr double max_replay_seconds = 60;
constexpr double min_replay_to_copy_ratio = 20;
constexpr double copy_bytes_per_second = 1e9;
/// A node whose replay takes several stages is replicated once this many stages have read it.
constexpr std::uint32_t replication_read_count = 24;

}  // namespace

void ReplicationPolicy::on_job_started() { baseline_bytes_ = std::min(baseline_bytes_, graph_.get_live_bytes()); }

void ReplicationPolicy::on_node_read(RddNode& node) {
  if (node.is_replicated || !node.is_complete() || node.is_stored_by_range()) return;
  BlockLocations& locations = *node.block_locations;
  if (++locations.read_count == replication_read_count && locations.replay_cost.stage_count > 1)
    request_replication(node.id);
}

void ReplicationPolicy::on_node_computed(RddNode& node, const std::vector<RddNode*>& inputs) {
  if (!node.is_complete() || node.is_replicated) return;
  update_replay_cost(node, inputs);
  if (node.is_stored_by_range()) return;
  should_reset_baseline_ |=
      exceeds_live_lineage_limit() && node.block_locations->replay_cost.stage_count >= expensive_replay_stage_count;
  if (needs_recovery_point(node)) {
    requests_[node.id] = Purpose::recovery_point;
  } else if (node.level == StorageLevel::replicated) {
    request_replication(node.id);
  }
}

void ReplicationPolicy::discard_useless_request(const RddNode& shuffled, const std::vector<RddNode*>& reader_inputs) {
  if (!settings_.is_fault_tolerant || !shuffled.is_complete() || shuffled.is_replicated) return;
  // The map output and the shuffled node are one stage each.
  const auto replays_as_much = [&](const RddNode* input) {
    return input->kind == NodeKind::pipelined && input->block_locations &&
           input->block_locations->replay_cost.stage_count + 2 >= shuffled.block_locations->replay_cost.stage_count;
  };
  if (std::ranges::any_of(reader_inputs, replays_as_much)) requests_.erase(shuffled.id);
}

void ReplicationPolicy::on_job_ended(bool has_succeeded) {
  // After a failure, replicated nodes may lack their second replicas, and the driver must still describe the failed
  // node.
  if (has_succeeded && graph_.get_history_bytes() > settings_.max_lineage_bytes / 2) {
    assert(!has_requests());
    graph_.truncate_history(settings_.max_lineage_bytes / 8);
  }
  if (std::exchange(should_reset_baseline_, false)) baseline_bytes_ = graph_.get_live_bytes();
}

void ReplicationPolicy::update_replay_cost(RddNode& node, const std::vector<RddNode*>& inputs) const {
  BlockLocations& locations = *node.block_locations;
  ReplayCost max_input_cost;
  for (const RddNode* input : inputs) {
    if (!input->block_locations) continue;
    const ReplayCost& cost = input->block_locations->replay_cost;
    max_input_cost = {std::max(max_input_cost.stage_count, cost.stage_count),
                      std::max(max_input_cost.size_bytes, cost.size_bytes),
                      std::max(max_input_cost.seconds, cost.seconds)};
    if (node.kind == NodeKind::shuffled) locations.size_bytes = input->block_locations->size_bytes;
  }
  const auto worker_count = static_cast<double>(workers_.get_active_workers().size());
  // The stage count never decreases: a node that is recomputed from unpersisted ancestors has no input to count them.
  locations.replay_cost = {std::max(locations.replay_cost.stage_count, max_input_cost.stage_count + 1),
                           max_input_cost.size_bytes + locations.size_bytes,
                           max_input_cost.seconds + locations.task_seconds / worker_count};
}

bool ReplicationPolicy::needs_recovery_point(const RddNode& node) const {
  // Without fault tolerance this makes no copy, and frees the map output.
  if (node.kind == NodeKind::shuffled && !settings_.is_fault_tolerant) return true;

  const ReplayCost& replay = node.block_locations->replay_cost;
  const std::uint64_t size_bytes = node.block_locations->size_bytes;
  const auto worker_count = static_cast<double>(workers_.get_active_workers().size());
  const double copy_seconds = static_cast<double>(size_bytes) / worker_count / copy_bytes_per_second;
  const bool is_replay_expensive = replay.size_bytes > settings_.budget_bytes / 2 ||
                                   replay.seconds > max_replay_seconds || exceeds_live_lineage_limit();
  const bool is_small = size_bytes * replay.stage_count <= replay.size_bytes;
  const bool is_copy_expensive = min_replay_to_copy_ratio * copy_seconds > replay.seconds;
  if (is_replay_expensive) return replay.stage_count >= expensive_replay_stage_count;
  if (is_small) return replay.stage_count >= small_node_stage_count;
  return replay.stage_count >= (is_copy_expensive ? max_replay_stage_count : cheap_copy_stage_count);
}

bool ReplicationPolicy::exceeds_live_lineage_limit() const {
  return graph_.get_live_bytes() - baseline_bytes_ > settings_.max_lineage_bytes / 2;
}

std::vector<Assignment> ReplicationPolicy::find_missing_replicas(const RddNode& node) const {
  std::vector<Assignment> replicas;
  if (!settings_.is_fault_tolerant || workers_.get_active_workers().size() < 2) return replicas;
  const std::vector<Assignment>& defaults = workers_.get_default_assignments(node.partition_count);
  auto owner = defaults.begin();
  for (const auto& [range, primary, holders] : node.get_locations().get_segments()) {
    if (holders.count_elements() > 1) continue;
    // A partition that is not on its default worker is copied there, which balances later iterations.
    for (PartitionId position = range.begin; position < range.end; position = owner->range.end) {
      while (owner->range.end <= position) ++owner;
      replicas.push_back({owner->worker != primary ? owner->worker : workers_.get_replica_worker(primary),
                          intersect(owner->range, range)});
    }
  }
  return replicas;
}

Copies ReplicationPolicy::process_next_request() {
  assert(has_requests());
  const auto [node_id, purpose] = *requests_.begin();
  if (RddNode* node = graph_.find_live(node_id); node != nullptr && node->is_complete()) {
    if (std::vector<Assignment> replicas = find_missing_replicas(*node); !replicas.empty())
      return {{node_id, std::move(replicas)}};
    graph_.mark_replicated(*node, purpose == Purpose::recovery_point);
  }
  requests_.erase(node_id);
  return {};
}

}  // namespace rekindle::detail
