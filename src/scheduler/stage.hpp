#pragma once

#include "scheduler/exchange_coordinator.hpp"
#include "scheduler/failure_counts.hpp"
#include "scheduler/pipeline.hpp"

namespace rekindle::detail {

/// Computes some partitions of a node whose inputs are stored. It sends ranges to workers, copies missing inputs to
/// them, and rebalances by work stealing and speculation. Partitions whose inputs are lost are left for a later stage.
class Stage {
 public:
  struct Services {
    Graph& graph;
    WorkerRegistry& workers;
    ExchangeCoordinator& exchange_coordinator;
    Commands& commands;
    const FailureCounts& failure_counts;
  };

  /// What the finished tasks have stored.
  struct Output {
    std::vector<Assignment> locations;
    std::vector<RangeChecksum> checksums;
    std::uint64_t size_bytes = 0;
    double task_seconds = 0;
    /// For a map output, unless a task wrote to buckets all over.
    std::optional<std::vector<MapOutputPart>> sparse_parts = {};
  };

  Stage(Services services, command::Run run, Pipeline pipeline, bool is_result_stage, bool speculation);

  /// Sends `assignments`, after copying their inputs unless `are_inputs_local`. Call this once, before all else.
  void start(std::vector<Assignment> assignments, bool are_inputs_local, double now);

  StepId get_id() const { return run_.stage_id; }
  NodeId get_node_id() const { return run_.node_id; }
  std::size_t get_partition_count() const { return partition_count_; }
  double get_start_time() const { return start_time_; }
  bool is_result_stage() const { return is_result_stage_; }
  bool has_fixed_ranges() const { return run_.has_fixed_ranges; }
  bool stores_output() const { return run_.output_mode != command::OutputMode::send_to_driver; }
  const Pipeline& get_pipeline() const { return pipeline_; }

  /// Whether two attempts at a partition may run at once.
  bool allows_concurrent_attempts() const;
  /// The partitions that `worker` has been sent, and has neither finished nor returned.
  const RangeSet& get_outstanding(WorkerId worker) const { return loads_[worker].outstanding; }
  bool has_outstanding() const { return outstanding_count_ > 0; }

  /// Returns the number of partitions that are known to be computed, in finished and in running tasks.
  std::size_t on_task_started(WorkerId worker, const reply::Started& started);
  /// Returns false if another attempt has finished some of the partitions, in which case the task is ignored.
  bool on_task_finished(WorkerId worker, const reply::Finished& finished, double now);
  void on_tasks_returned(WorkerId worker, std::span<const PartitionRange> ranges, double now);
  /// Returns the unfinished partitions that `worker` is known to have started.
  std::vector<PartitionId> on_worker_lost(WorkerId worker);
  /// Launches the tasks whose inputs have arrived, and rebalances. Call after each event while no exchange is active.
  void advance(double now);
  /// Cancels all attempts. The stage ends when the workers have returned them, or after a timeout.
  void cancel_tasks(double now);
  bool has_ended(double now) const;
  /// The locations may include lost workers.
  Output take_output();

 private:
  enum class QueueState : std::uint8_t {
    /// The worker has no partitions that it could return, only running ones.
    empty,
    may_have_tasks,
    /// A `command::Release` is outstanding.
    release_requested,
  };
  struct WorkerLoad {
    RangeSet outstanding;
    double idle_since = 0;
    QueueState queue_state = QueueState::empty;
  };
  struct FinishedRange {
    WorkerId worker;
    RangeChecksum totals;
  };

  // stage.cpp
  /// Launches the assignments, after an exchange if their workers lack inputs.
  void assign_ranges(std::vector<Assignment> assignments);
  /// Launches the pending assignments whose workers are alive and have the inputs.
  void launch_pending();
  void send_run(std::vector<Assignment> assignments);
  void remove_outstanding(WorkerId worker, PartitionRange range, double now);

  // stage_balancing.cpp
  void rebalance_tasks(double now);
  /// The partitions among `candidates` that are unfinished, and whose inputs are on the driver or on some worker.
  RangeSet find_runnable(RangeSet candidates) const;
  std::vector<Assignment> distribute(const RangeSet& partitions, std::span<const WorkerId> workers) const;
  /// Requests queued tasks from the `max_worker_count` most loaded workers. Returns whether that covers all queues.
  bool request_queued_tasks(std::vector<WorkerId> busy_workers, std::size_t max_worker_count);
  void speculate_tasks(std::span<const WorkerId> busy_workers, std::span<const WorkerId> idle_workers);

  static constexpr double rebalance_interval_seconds = 0.01;

  Services services_;
  command::Run run_;
  Pipeline pipeline_;
  bool is_result_stage_;
  bool speculation_;
  /// By worker id.
  std::vector<WorkerLoad> loads_;
  /// These wait for the exchange that copies their inputs.
  std::vector<Assignment> pending_assignments_;
  /// Partitions whose attempt has ended without a result.
  RangeSet returned_;
  /// Partitions that have a second attempt.
  RangeSet speculated_;
  /// The partitions that have finished since the first speculative attempt.
  RangeSet finished_duplicates_;
  bool has_speculated_ = false;
  /// By worker and first partition of a running task, the partition that it has reached.
  std::map<std::pair<WorkerId, PartitionId>, PartitionId> reached_partitions_;
  /// The partitions that those tasks have computed.
  std::size_t running_progress_ = 0;
  std::vector<FinishedRange> finished_ranges_;
  Output output_;
  std::size_t partition_count_ = 0;
  std::size_t outstanding_count_ = 0;
  std::size_t finished_count_ = 0;
  double start_time_ = 0;
  double next_rebalance_time_ = 0;
  std::optional<double> cancel_time_;
};

}  // namespace rekindle::detail
