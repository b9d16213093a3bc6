#pragma once

#include "driver/nodes.hpp"

namespace rekindle::checkpoint {

/// The bytes of a node's operator and bound arguments that do not differ between runs of one job.
std::string_view get_identity_bytes(const detail::NodeSpec& spec);
/// The digest of the records that the driver supplies to a node, seeded with `seed`.
std::uint64_t compute_supplied_digest(const detail::NodeSpec& spec, std::uint64_t seed = 0);
/// `Fingerprint::lineage` and `Fingerprint::broadcast_value` of a new node. The fingerprint of a source ignores the
/// modification times in `output_times`, which belong to the job's own output.
detail::Fingerprint compute_fingerprint(detail::Nodes& nodes, const detail::NodeSpec& spec, const detail::RddNode& node,
                                        const std::set<std::int64_t>& output_times);

/// An RDD, broadcast or partitioner that was created before a loop and is used in its body.
struct OuterNode {
  std::string description;
  int line = 0;
  detail::Fingerprint fingerprint;
};
OuterNode make_outer_node(detail::Nodes& nodes, detail::NodeId id);

/// Finds this run's nodes by the fingerprints that a checkpoint has saved.
class NodeFinder {
 public:
  NodeFinder(const detail::Nodes& nodes, bool is_same_build);

  /// Returns 0 if there is no such node. Of several with one lineage, prefers that of the same thread and position.
  detail::NodeId find(const detail::Fingerprint& fingerprint) const;
  /// Returns the ids of `outer_nodes`, which are in the order of their creation, with 0 for those that cannot be
  /// compared across builds. Throws `Mismatch` if one has no counterpart in the same order.
  std::vector<detail::NodeId> match_outer_nodes(const std::vector<OuterNode>& outer_nodes) const;

 private:
  detail::NodeId find_by_position(const detail::Fingerprint& fingerprint) const;

  const detail::Nodes& nodes_;
  bool is_same_build_;
  std::map<std::uint64_t, std::set<detail::NodeId>> by_lineage_;
  std::map<std::uint64_t, detail::NodeId> by_position_;
  std::map<std::uint64_t, detail::NodeId> by_broadcast_value_;
};

}  // namespace rekindle::checkpoint
