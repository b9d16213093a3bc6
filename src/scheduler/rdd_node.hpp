#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "scheduler/checksums.hpp"
#include "scheduler/location_map.hpp"

namespace rekindle::detail {

/// The cost of recomputing a stored node from its nearest replicated ancestors.
struct ReplayCost {
  std::uint32_t stage_count = 0;
  std::uint64_t size_bytes = 0;
  double seconds = 0;
};

/// One task's map output has records in `buckets`.
struct MapOutputPart {
  WorkerId worker;
  PartitionRange map_partitions;
  PartitionRange buckets;
};

/// The state of a node on the workers. It exists only while the node is live.
struct BlockLocations {
  /// The workers that may store blocks, and so must receive the node's `command::Drop`.
  RangeSet resident_workers;
  /// Those among them that have the node's definition.
  RangeSet defined_workers;
  LocationMap map = {};
  /// If this is `WorkerRegistry::get_layout_id`, each partition is on its default worker.
  std::uint64_t default_layout_id = 0;
  /// For a map output that one stage has computed, and whose tasks each wrote to few ranges of buckets.
  std::optional<std::vector<MapOutputPart>> sparse_parts = {};
  std::uint64_t size_bytes = 0;
  double task_seconds = 0;
  /// The number of stages that have read the node while it was complete and not replicated.
  std::uint32_t read_count = 0;
  ReplayCost replay_cost = {};
  /// If workers may evict partitions: the nodes whose definitions they need to recompute them.
  std::vector<NodeId> recompute_dependencies = {};
  /// The last replica of some partition was lost with a worker.
  bool has_lost_partitions = false;
};

enum class Liveness : std::uint8_t {
  /// Not pinned: it has no blocks, and remains only as the lineage of its descendants.
  history,
  /// Pinned, but replicated, so that it does not pin its parents.
  live,
  /// Pinned, and holds one pin on the parent of each dependency.
  pins_parents,
};

enum class LineageState : std::uint8_t {
  complete,
  /// An ancestor is or was `truncated`, so recomputation may be impossible.
  ancestor_truncated,
  /// Its dependencies were removed to bound the driver's memory, so it cannot be recomputed.
  truncated,
};

/// The scheduler's record of one node of the lineage. The creator sets the members up to `retained_bytes`.
struct RddNode {
  NodeId id = 0;
  NodeKind kind = NodeKind::pipelined;
  PartitionId partition_count = 0;
  std::vector<Dependency> dependencies;
  std::vector<std::vector<std::string>> preferred_locations;
  std::uint32_t buckets_per_partition = 1;
  /// Known to be deterministic, so that its output needs no checksum.
  bool trusted = false;
  bool side_effects = false;
  /// Runs no user code, or code that is declared pure.
  bool is_pure = false;
  /// Equal for nodes that run the same code.
  std::uint32_t code_id = 0;
  /// The driver's memory for this node alone. See `Graph::add_retained_bytes`.
  std::int64_t retained_bytes = 0;

  StorageLevel level = StorageLevel::none;
  bool was_persisted = false;
  /// Stored for the current job. `TemporaryStorage` maintains this and `plan_id`.
  bool is_temporarily_stored = false;
  std::uint64_t plan_id = 0;
  /// The length of the pipeline that ends here. 0 if the node is stored because of its kind or to bound that length.
  std::uint32_t pipeline_depth = 0;
  /// Complete on the workers, with two replicas if the run is fault tolerant, so that its parents are not needed.
  bool is_replicated = false;
  /// Stored even if unpersisted, because its descendants recover from it. Remains set while a loss is repaired.
  bool is_recovery_point = false;
  /// Listed in some `BlockLocations::recompute_dependencies`, so it pins its parents even if it is replicated.
  bool is_recompute_dependency = false;
  LineageState lineage_state = LineageState::complete;
  Checksums checksums;

  std::uint32_t handle_count = 0;
  /// The number of dependencies on this node.
  std::uint32_t child_count = 0;
  /// `handle_count`, plus the dependencies on this node of those in `Liveness::pins_parents`.
  std::uint32_t pin_count = 0;
  Liveness liveness = Liveness::history;
  std::unique_ptr<BlockLocations> block_locations;

  bool is_live() const { return liveness != Liveness::history; }
  bool is_lineage_truncated() const { return lineage_state == LineageState::truncated; }
  bool has_complete_lineage() const { return lineage_state == LineageState::complete; }
  bool is_persistent() const {
    return pipeline_depth == 0 || level != StorageLevel::none || is_recovery_point || is_lineage_truncated();
  }
  bool is_stored() const { return is_persistent() || is_temporarily_stored; }
  /// Whether a task's output belongs to its whole range, so that other ranges would give other blocks.
  bool is_stored_by_range() const { return kind == NodeKind::map_output || kind == NodeKind::partial_results; }
  /// Whether every partition is on some worker.
  bool is_complete() const { return block_locations && block_locations->map.get_stored_count() == partition_count; }
  const LocationMap& get_locations() const {
    static const LocationMap no_locations;
    return block_locations ? block_locations->map : no_locations;
  }
};

}  // namespace rekindle::detail
