#include "scheduler/temporary_storage.hpp"

#include <boost/container/small_vector.hpp>
#include <queue>

namespace rekindle::detail {
namespace {

/// A node that was never persisted may be large, so it is evaluated repeatedly below this many nested diamonds.
constexpr std::uint32_t max_diamond_depth = 2;

/// One or more edges to `node_id` from the nodes that a job evaluates.
struct Read {
  NodeId node_id = 0;
  /// Some partition of the node is read more than once through these edges.
  bool is_shared = false;
  /// The maximum number of shared nodes on a path from here to a stored descendant.
  std::uint32_t diamond_depth = 0;
  /// The newest stored node, or root, whose tasks read the node.
  NodeId last_reader_id = 0;

  bool operator<(const Read& other) const { return node_id < other.node_id; }
};

/// Ordered by descending id, so all the children of a node come before it.
using ReadQueue = std::priority_queue<Read, boost::container::small_vector<Read, 16>>;

/// Whether `mapping` reads a parent partition more than once for a child with `partition_count` partitions.
bool repeats_partitions(const Mapping& mapping, PartitionId partition_count) {
  if (mapping.rule == Mapping::quotient) return mapping.a > 1;
  if (mapping.rule == Mapping::modulo) return partition_count > mapping.a;
  if (mapping.rule != Mapping::listed) return false;
  std::vector<PartitionId> partitions;
  for (const std::vector<PartitionId>& row : mapping.table) partitions.append_range(row);
  std::ranges::sort(partitions);
  return std::ranges::adjacent_find(partitions) != partitions.end();
}

void push_reads(ReadQueue& queue, const RddNode& child, std::uint32_t diamond_depth, NodeId reader_id) {
  for (const Dependency& dependency : child.dependencies)
    queue.push(
        {dependency.parent, repeats_partitions(dependency.mapping, child.partition_count), diamond_depth, reader_id});
}

/// Removes and merges all reads of the newest node.
Read pop_reads(ReadQueue& queue) {
  Read merged = queue.top();
  for (queue.pop(); !queue.empty() && queue.top().node_id == merged.node_id; queue.pop()) {
    merged.is_shared = true;
    merged.diamond_depth = std::max(merged.diamond_depth, queue.top().diamond_depth);
    merged.last_reader_id = std::max(merged.last_reader_id, queue.top().last_reader_id);
  }
  return merged;
}

/// Whether the job is expected to compute partitions of `stored`. False for a node that was computed in part, as by
/// `take`, because each job in a loop of such nodes would otherwise traverse the whole lineage. If a job does
/// need its other partitions, the scheduler plans from that node.
bool expects_computation(const RddNode& stored) {
  if (stored.get_locations().empty()) return true;
  return stored.block_locations->has_lost_partitions && !stored.is_complete();
}

}  // namespace

void TemporaryStorage::plan_ancestors(RddNode& root) {
  if (std::exchange(root.plan_id, plan_id_) == plan_id_) return;
  ReadQueue queue;
  push_reads(queue, root, 0, root.id);
  while (!queue.empty()) {
    const Read read = pop_reads(queue);
    RddNode& node = graph_.at(read.node_id);
    if (!node.is_stored()) {
      const std::uint32_t diamond_depth = read.diamond_depth + (read.is_shared ? 1 : 0);
      if (diamond_depth <= (node.was_persisted || node.side_effects ? 0 : max_diamond_depth)) {
        push_reads(queue, node, diamond_depth, read.last_reader_id);
        continue;
      }
      node.is_temporarily_stored = true;
      node_ids_.push_back(node.id);
    }
    if (!expects_computation(node) || std::exchange(node.plan_id, plan_id_) == plan_id_) continue;
    if (node.is_temporarily_stored) node_ids_by_last_reader_.emplace(read.last_reader_id, node.id);
    push_reads(queue, node, 0, node.id);
  }
}

void TemporaryStorage::invalidate_plan() {
  ++plan_id_;
  node_ids_by_last_reader_.clear();
}

void TemporaryStorage::release_inputs(NodeId reader_id) {
  while (const auto entry = node_ids_by_last_reader_.extract(reader_id)) {
    if (RddNode* node = graph_.find(entry.mapped())) graph_.discard_unless_persistent(*node);
  }
}

void TemporaryStorage::release_all() {
  invalidate_plan();
  for (const NodeId node_id : std::exchange(node_ids_, {})) {
    RddNode* node = graph_.find(node_id);
    if (node == nullptr) continue;
    node->is_temporarily_stored = false;
    graph_.discard_unless_persistent(*node);
  }
}

}  // namespace rekindle::detail
