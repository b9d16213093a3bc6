#pragma once

#include <map>

#include "scheduler/graph.hpp"

namespace rekindle::detail {

/// Keeps the cost of a job linear in its lineage. A node that is not stored is evaluated once for each path to it,
/// and nested diamonds multiply the paths. This class selects such nodes, and stores them until the job has read them.
class TemporaryStorage {
 public:
  explicit TemporaryStorage(Graph& graph) : graph_(graph) {}

  /// Selects the nodes to store among the ancestors of `root`, unless the current plan covers `root` already.
  void plan_ancestors(RddNode& root);
  /// Discards the plan, but no data. Call after a loss, which changes what must be computed.
  void invalidate_plan();
  /// Frees the nodes whose last reader is `reader_id`. Each is freed once per plan, so it is computed at most twice.
  void release_inputs(NodeId reader_id);
  /// Call at the end of each job.
  void release_all();

 private:
  Graph& graph_;
  std::uint64_t plan_id_ = 1;
  std::vector<NodeId> node_ids_;
  std::multimap<NodeId, NodeId> node_ids_by_last_reader_;
};

}  // namespace rekindle::detail
