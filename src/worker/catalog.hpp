#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "protocol/protocol.hpp"

namespace rekindle::detail {

/// A worker's copy of a node. The operator is built by the first task that needs it, since that runs user code.
class WorkerNode {
 public:
  explicit WorkerNode(command::Define definition);

  const std::shared_ptr<const Operator>& get_operator();
  const std::shared_ptr<const std::vector<Dependency>> dependencies;

 private:
  std::mutex mutex_;
  std::uint32_t factory_;
  SharedBytes code_;
  std::shared_ptr<const Operator> operator_;
};

struct StoredBlock {
  /// Empty if it was evicted.
  std::optional<Block> block;
  bool droppable = false;
  /// The expected checksum after recomputation; 0 if it is not verified.
  std::uint64_t checksum = 0;
};

/// A worker's nodes and stored partitions. Thread-safe.
class Catalog {
 public:
  /// Sorted by partition.
  using Entries = std::vector<std::pair<PartitionId, StoredBlock>>;

  void define(command::Define definition);
  /// Throws `Cancelled` if the node has been dropped, which happens only to cancelled tasks.
  std::shared_ptr<WorkerNode> get_node(NodeId node) const;

  /// Does nothing if `*is_cancelled` is set, because the node may then have been dropped.
  void put(NodeId node, PartitionId partition, StoredBlock stored, const std::atomic<bool>* is_cancelled = nullptr);
  /// As `put`, and removes all other blocks in `range`.
  void replace(NodeId node, PartitionRange range, Entries entries, const std::atomic<bool>* is_cancelled = nullptr);
  /// As `put`, but only over a partition that was evicted.
  void restore(NodeId node, PartitionId partition, StoredBlock stored);
  std::optional<StoredBlock> find(NodeId node, PartitionId partition);
  /// Calls `visit(partition, stored)` for the blocks in `range`, in order, until it returns false. It runs under the
  /// lock, so it must not allocate from the budget. Returns false if nothing of `node` has been stored.
  template <class Visit>
  bool visit_blocks(NodeId node, PartitionRange range, Visit visit) const {
    const std::lock_guard lock(mutex_);
    const auto blocks = blocks_.find(node);
    if (blocks == blocks_.end()) return false;
    auto entry = blocks->second.lower_bound(range.begin);
    while (entry != blocks->second.end() && entry->first < range.end && visit(entry->first, entry->second)) ++entry;
    return true;
  }
  void drop(NodeId node, bool keep_definition);
  void clear();

  /// Evicts the newest droppable partition, which a loop over all of them needs last. Returns false if there is none.
  bool evict_partition();

 private:
  using Key = std::pair<NodeId, PartitionId>;

  /// Null if there is none. Requires the lock.
  StoredBlock* find_entry(Key key);

  mutable std::mutex mutex_;
  std::unordered_map<NodeId, std::shared_ptr<WorkerNode>> nodes_;
  std::unordered_map<NodeId, std::map<PartitionId, StoredBlock>> blocks_;
  std::vector<Key> droppable_;
};

}  // namespace rekindle::detail
