#pragma once

#include <map>

#include "scheduler/exchange_coordinator.hpp"
#include "scheduler/settings.hpp"
#include "scheduler/worker_registry.hpp"

namespace rekindle::detail {

/// Bounds the cost of recovery and the memory for lineage. Decides when a stored node gets a second replica, which
/// releases the blocks of its ancestors, and when the driver's record of those ancestors is truncated.
class ReplicationPolicy {
 public:
  ReplicationPolicy(Graph& graph, WorkerRegistry& workers, const SchedulerSettings& settings)
      : graph_(graph), workers_(workers), settings_(settings) {}

  void on_job_started();
  /// Call once for each stored input of a stage that has ended.
  void on_node_read(RddNode& node);
  /// Call when a stage or shuffle that computed `node` from the stored nodes `inputs` has ended.
  void on_node_computed(RddNode& node, const std::vector<RddNode*>& inputs);
  /// Leaves `shuffled` without replicas if its reader would replay as much through another of its `reader_inputs`, as
  /// when a stencil reads both a grid and its halos.
  void discard_useless_request(const RddNode& shuffled, const std::vector<RddNode*>& reader_inputs);
  void on_job_ended(bool has_succeeded);
  /// Queues a node for replication. The request is discarded if the node is no longer live and complete by then.
  void request_replication(NodeId node_id) { requests_.try_emplace(node_id, Purpose::redundancy); }

  bool has_requests() const { return !requests_.empty(); }
  /// Returns the copies that the queued node with the lowest id lacks, for the caller to execute before it calls this
  /// again. If it lacks none, marks it as replicated and removes it from the queue.
  Copies process_next_request();

 private:
  enum class Purpose : std::uint8_t {
    redundancy,
    /// The node also stays stored after an `unpersist`.
    recovery_point,
  };

  void update_replay_cost(RddNode& node, const std::vector<RddNode*>& inputs) const;
  std::vector<Assignment> find_missing_replicas(const RddNode& node) const;
  bool needs_recovery_point(const RddNode& node) const;
  bool exceeds_live_lineage_limit() const;

  Graph& graph_;
  WorkerRegistry& workers_;
  const SchedulerSettings& settings_;
  std::map<NodeId, Purpose> requests_;
  /// The minimum of `Graph::get_live_bytes` since the last reset: what the program's own handles retain.
  std::int64_t baseline_bytes_ = 0;
  /// The current job has created a recovery point because of the driver's memory.
  bool should_reset_baseline_ = false;
};

}  // namespace rekindle::detail
