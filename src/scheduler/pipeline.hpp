#pragma once

#include "scheduler/graph.hpp"

namespace rekindle::detail {

/// Partitions of a stored node that some tasks read.
struct StoredInput {
  RddNode* node;
  RangeSet partitions;
  /// Each task reads only the partitions with its own indices.
  bool is_aligned = true;
};

/// The nodes that a stage's tasks evaluate: from its root back to stored nodes and sources.
struct Pipeline {
  Pipeline(Graph& graph, RddNode& root);

  RddNode& get_root() const { return *members.front(); }
  /// The `code_id` of each operator that a task may run, and that is not pure or has side effects. This includes the
  /// operators behind a cached input, which a task recomputes if it was evicted.
  std::vector<std::uint32_t> get_impure_code_ids(Graph& graph) const;
  /// What computing `partitions` of the root reads.
  std::vector<StoredInput> find_inputs(Graph& graph, const RangeSet& partitions) const;

  /// The root, then the pipelined nodes and the values that they use. A worker needs the definitions of all.
  std::vector<RddNode*> members;
  std::vector<RddNode*> stored_inputs;
  /// True if all members are trusted.
  bool is_trusted = true;
  /// True if any member has side effects.
  bool has_side_effects = false;
  /// True if every dependency maps a partition to the one with the same index.
  bool is_aligned = true;
  bool has_preferred_locations = false;
};

/// The first preferred locations in the pipeline of one partition, or null if it has none.
const std::vector<std::string>* find_preferred_locations(Graph& graph, const RddNode& root, PartitionId root_partition);

}  // namespace rekindle::detail
