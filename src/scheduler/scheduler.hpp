#pragma once

#include <deque>

#include "scheduler/abandoned_attempts.hpp"
#include "scheduler/replication_policy.hpp"
#include "scheduler/settings.hpp"
#include "scheduler/stage.hpp"
#include "scheduler/temporary_storage.hpp"

namespace rekindle::detail {

/// Turns a job into stages and exchanges. A state machine with no MPI, threads or clocks: the caller passes in replies,
/// losses and the time, and consumes `commands` and `events`.
///
/// A job is a stack of pending stages. The top one is popped if its partitions exist, pushes its missing inputs, or
/// starts a stage or an exchange. A loss resets the stack, so recovery uses the same code as the first computation.
/// While a short stage runs, the steps that follow it are sent ahead. They are adopted in order, with their replies.
class Scheduler {
 public:
  Scheduler(const std::vector<WorkerInfo>& workers, SchedulerSettings settings);
  /// Its members refer to each other.
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  Graph& get_graph() { return graph_; }
  const WorkerRegistry& get_worker_registry() const { return workers_; }

  /// One job at a time. Its results are the `TaskFinished` events for `node_id`, which the caller keeps live.
  void submit_job(NodeId node_id, PartitionRange partitions, std::uint64_t max_result_bytes, double now);
  void cancel_job(double now);
  /// May move from `reply`. Call `advance` after one or more replies.
  void on_reply(WorkerId worker, Reply& reply, double now);
  /// Makes transitions until the job has ended or must wait for an event.
  void advance(double now);
  void on_worker_lost(WorkerId worker, double now);
  void on_tick(double now);

  Commands commands;
  Events events;

 private:
  /// Partitions of a node that the job needs.
  struct PendingStage {
    NodeId node_id;
    RangeSet missing_partitions;
  };

  /// A step whose commands have been sent, but which is not yet the current one.
  struct EarlyStep {
    StepId step_id;
    NodeId node_id;
    std::variant<std::unique_ptr<Stage>, ExchangeCoordinator::Plan> work;
    std::vector<std::pair<WorkerId, Reply>> replies = {};
  };

  /// The last stage that ran some code.
  struct StageHistory {
    double seconds = 0;
    std::uint64_t size_bytes = 0;
  };

  struct Job {
    PendingStage result_stage;
    std::uint64_t max_result_bytes;
    /// The ranges of `result_stage` whose results have arrived.
    std::vector<PartitionRange> delivered_ranges;
    std::size_t delivered_count = 0;
    /// A stack, with `result_stage` at the bottom.
    std::vector<PendingStage> pending_stages;
    FailureCounts failure_counts;
    bool has_lost_worker = false;
    bool has_reported_blocking = false;
    /// The first failure or cancellation. Once it is set, no further stage starts.
    std::optional<event::JobEnded> abort_event = {};
  };

  // scheduler.cpp
  void dispatch_reply(WorkerId worker, Reply& reply, double now);
  void handle_reply(Stage& stage, WorkerId worker, reply::Started& started, double now);
  void handle_reply(Stage& stage, WorkerId worker, reply::Finished& finished, double now);
  void handle_reply(Stage& stage, WorkerId worker, reply::Failed& failed, double now);
  void handle_reply(Stage& stage, WorkerId worker, reply::Returned& returned, double now);
  void handle_crash(WorkerId worker, reply::CrashReport& crash, double now);
  EarlyStep* find_early_step(StepId step_id);
  void abort_job(event::JobEnded abort_event, double now);
  void fail_job(Failure failure, double now) { abort_job({.failure = std::move(failure)}, now); }

  // scheduler_planning.cpp
  /// Whether the top pending stage must wait for `abandoned_attempts_`. Emits `JobBlocked` once per job.
  bool check_blocked();
  void submit_missing_tasks(double now);
  void submit_shuffle(RddNode& shuffled);
  RangeSet find_undelivered() const;
  command::OutputMode select_output_mode(const Pipeline& pipeline, bool is_result_stage) const;
  std::unique_ptr<Stage> make_stage(Pipeline pipeline, bool is_result_stage, StepId predecessor_id);
  void start_stage(Pipeline pipeline, const RangeSet& partitions, double now);
  void end_stage(double now);
  void store_output(RddNode& node, Stage::Output output, double now);
  void end_shuffle();
  void end_job();

  // scheduler_lookahead.cpp
  /// `first_stage` has just started on all partitions of its node, each on its default worker.
  void send_steps_ahead(const Stage& first_stage);
  void adopt_early_step(double now);

  SchedulerSettings settings_;
  StepId last_step_id_ = 0;
  WorkerRegistry workers_;
  Graph graph_;
  ExchangeCoordinator exchange_coordinator_;
  ReplicationPolicy replication_policy_;
  TemporaryStorage temporary_storage_;
  AbandonedAttempts abandoned_attempts_;
  std::optional<Job> job_;
  /// The current step is either a stage or the shuffle of a node. Otherwise the scheduler plans, or makes replicas.
  std::unique_ptr<Stage> stage_;
  NodeId shuffling_id_ = 0;
  std::deque<EarlyStep> early_steps_;
  /// By the `code_id` of the stage's root.
  std::unordered_map<std::uint32_t, StageHistory> stage_history_;
  bool has_lost_workers_ = false;
};

}  // namespace rekindle::detail
