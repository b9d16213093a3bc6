#pragma once

#include <condition_variable>
#include <deque>
#include <list>

#include "protocol/tree_relay.hpp"
#include "transport/transport.hpp"
#include "worker/attempt.hpp"
#include "worker/fetcher.hpp"

namespace rekindle::detail {

/// Executes the driver's commands. An idle task thread polls for them, so that the thread which receives a task starts
/// it with no context switch. While all task threads are busy, the thread that called `serve` polls.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  Worker(WorkerId id, std::size_t thread_count, std::shared_ptr<Transport> transport,
         std::shared_ptr<const RankTree> tree);

  struct Result {
    command::Stop stop;
    /// Some thread is still inside a cancelled task, so the process must end without running destructors.
    bool has_stuck_tasks = false;
  };
  /// Returns after a stop command or the loss of the driver.
  Result serve();

  Catalog& get_catalog() { return catalog_; }
  /// Before `serve`: makes every task fail with `failure`.
  void reject_tasks(Failure failure) { rejection_ = std::move(failure); }

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct QueuedRange {
    std::shared_ptr<const command::Run> run;
    PartitionRange range;
  };
  struct RunningTask {
    /// In `replaced`, the task has ignored its cancellation and a new thread has been started instead of its own.
    enum class State : std::uint8_t { active, cancelled, replaced };

    Attempt* attempt;
    double start_time;
    State state = State::active;
    double cancel_time = 0;
    double last_report_time = 0;
    std::optional<PartitionId> reported_partition = {};
  };

  // worker.cpp
  void start_thread();
  void run_task_loop();
  /// Whether the calling thread can start the first queued range, which it may have taken from a running task.
  bool find_task();
  /// Returns false if the thread has been replaced meanwhile.
  bool run_next_task(Lock& lock);
  void run_periodic_checks(double now);
  void report_progress(RunningTask& running, double now);
  /// Starts the steps that no longer wait, and sends the replies that are due. Call after each event.
  void advance_steps();
  void enqueue_ranges(const command::Run& command, std::span<const Assignment> assignments);
  /// Bypasses the tree of ranks.
  void send_reply_directly(const Reply& reply);

  // worker_commands.cpp
  /// Handles one transport event. Returns false if there was none.
  bool poll_transport();
  void handle_command(command::Define& definition);
  void handle_command(command::Supply& supply);
  void handle_command(command::Run& run, std::vector<Assignment>& assignments);
  void handle_command(command::Release& release);
  void handle_command(command::Cancel& cancel);
  void handle_command(command::Drop& drop);
  void handle_command(command::Fetch& fetch, std::vector<Assignment>& assignments);
  void handle_command(command::Exchange& exchange, std::vector<Assignment>& assignments);
  void handle_command(command::Halt& halt);
  void handle_command(command::Shrink& shrink);
  void handle_command(command::Stop& stop);
  void cancel_running_tasks(std::optional<StepId> stage_id);
  /// Removes about `max_count` of the stage's queued partitions, from the back.
  std::vector<PartitionRange> take_queued_ranges(StepId stage_id, std::size_t max_count);

  const WorkerId id_;
  const std::size_t thread_count_;
  const std::shared_ptr<Transport> transport_;
  Catalog catalog_;
  std::optional<Failure> rejection_;

  std::mutex mutex_;  ///< guards all below
  std::condition_variable has_work_;
  std::condition_variable has_stopped_;
  std::deque<QueuedRange> queued_ranges_;
  std::list<RunningTask> running_tasks_;
  TreeRelay relay_;
  StepSequencer steps_;
  Fetcher fetcher_;
  std::size_t live_thread_count_ = 0;
  bool is_polling_ = false;
  double last_activity_ = 0;
  /// A large result has been sent, and the driver may not have received it.
  bool may_have_backlog_ = false;
  std::optional<command::Stop> stop_;
};

}  // namespace rekindle::detail
