#pragma once

#include <deque>
#include <map>

#include "scheduler/rdd_node.hpp"

namespace rekindle::simulation {

using namespace detail;

/// The lineage as it was defined, which determines each partition's expected content: a hash of all its inputs.
class LineageModel {
 public:
  /// Returns a node with the same description and the next id.
  RddNode add(RddNode node);
  const RddNode& operator[](NodeId node_id) const { return nodes_[node_id]; }
  NodeId get_next_id() const { return nodes_.size(); }

  static std::uint64_t make_initial_content(NodeId node_id, PartitionId partition);
  std::uint64_t get_expected_content(NodeId node_id, PartitionId partition);
  /// The sum of the contents of the leaves of a reduction.
  std::uint64_t get_expected_total(NodeId node_id);

  /// The partition count of the shuffled node that reads `map_output_id`.
  PartitionId get_bucket_count(NodeId map_output_id) const { return nodes_[map_output_id + 1].partition_count; }
  /// Whether a map partition has a record for `bucket`. A shuffle is dense, a ring or an identity, depending on its id.
  bool has_record(NodeId map_output_id, PartitionId partition, PartitionId bucket) const;
  /// A record is represented by the record count of an empty slice, which all transfers preserve.
  static std::uint32_t make_record(std::uint64_t content) { return static_cast<std::uint32_t>(content) | 1; }

 private:
  std::deque<RddNode> nodes_{1};
  std::map<std::pair<NodeId, PartitionId>, std::uint64_t> expected_contents_;
};

}  // namespace rekindle::simulation
