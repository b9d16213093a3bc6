#pragma once

#include "worker/catalog.hpp"

namespace rekindle::detail {

/// One task on one worker thread. It computes the partitions of a range in order, until it has run for long enough or
/// other threads or workers have taken the rest.
class Attempt final : public Task, ScopeSequence {
 public:
  /// `on_partition_start` is called before each partition, if `run->report_starts` is set.
  Attempt(Catalog& catalog, std::shared_ptr<const command::Run> run, PartitionRange range,
          std::function<void()> on_partition_start);

  /// Runs the task on the calling thread, and stores its output. The reply is `Finished` or `Failed`.
  Reply execute();

  // Other threads may call these.
  PartitionId get_first_partition() const { return first_partition_; }
  /// The partitions that have been started.
  PartitionRange get_started_range() const { return {first_partition_, unstarted_.load().begin}; }
  /// The last of those, or else the first that will be.
  PartitionId get_current_partition() const { return std::max(first_partition_ + 1, unstarted_.load().begin) - 1; }
  /// Removes and returns the partitions that have not been started, other than the first one.
  PartitionRange take_unstarted() { return take_tail(1); }
  /// The same for only their second half. It is empty if the task's range is fixed.
  PartitionRange steal_unstarted() { return run->has_fixed_ranges ? PartitionRange() : take_tail(2); }

  const std::shared_ptr<const command::Run> run;

  std::optional<Block> find_stored(NodeId node, PartitionId partition) override;
  Block get_stored_range(NodeId node, PartitionRange partitions) override;
  std::unique_ptr<CursorBase> compute(NodeId node, PartitionId partition) override;
  std::shared_ptr<const Operator> value(NodeId node) override;
  void record(const Scope& scope, const Update& update) override;

 private:
  /// Aligned, so that it is a lock-free atomic.
  struct alignas(8) AtomicRange : PartitionRange {};

  PartitionRange take_tail(PartitionId divisor);
  Scope* next() override;
  void end_partition();
  bool should_continue() const;
  WorkerNode& get_node(NodeId node);
  Block materialize(NodeId node, PartitionId partition);
  void store_partition(PartitionId partition, Block block);
  void store_range(Block block);
  void count_output(const Block& block);

  Catalog& catalog_;
  const PartitionId first_partition_;
  std::atomic<AtomicRange> unstarted_;
  std::function<void()> on_partition_start_;
  /// Keeps operators alive for their cursors, even if the driver drops them meanwhile.
  std::map<NodeId, std::shared_ptr<WorkerNode>> nodes_;
  reply::Finished report_;
  double start_time_ = 0;
  double partition_start_time_ = 0;
  /// The root's scope for the current partition. Its destructor adds to `report_`.
  std::optional<Scope> scope_;
};

}  // namespace rekindle::detail
