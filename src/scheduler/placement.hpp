#pragma once

#include "scheduler/pipeline.hpp"
#include "scheduler/worker_registry.hpp"

namespace rekindle::detail {

/// Selects the workers for a stage's partitions: preferred locations first, then where the inputs are.
class Placement {
 public:
  Placement(Graph& graph, WorkerRegistry& workers, const Pipeline& pipeline)
      : graph_(graph), workers_(workers), pipeline_(pipeline) {}

  /// Whether the pipeline is aligned, and each partition's default worker has all that it reads, except from the nodes
  /// in `expected_inputs`.
  bool are_inputs_on_default_workers(std::span<const NodeId> expected_inputs = {}) const;
  /// Returns assignments that cover `partitions`. Unless the output `is_cached`, it need not be on its default workers.
  /// With `has_fixed_ranges`, each range among the root's checksums stays whole.
  std::vector<Assignment> assign(const RangeSet& partitions, bool is_cached, bool has_fixed_ranges);

 private:
  /// Appends assignments for `range`, which goes to `default_worker` unless locality decides otherwise.
  void assign_range(PartitionRange range, WorkerId default_worker, bool is_divisible);
  /// Returns nothing if `range` is divisible and its parts should go to different workers.
  std::optional<WorkerId> select_worker(PartitionRange range, WorkerId default_worker, bool is_divisible) const;

  Graph& graph_;
  WorkerRegistry& workers_;
  const Pipeline& pipeline_;
  std::vector<Assignment> assignments_;
};

/// Divides `partitions` evenly among `workers`, in order.
std::vector<Assignment> spread_partitions(const RangeSet& partitions, std::span<const WorkerId> workers);

}  // namespace rekindle::detail
