#pragma once

#include <rekindle/context.hpp>

#include "driver/driver_lock.hpp"
#include "driver/nodes.hpp"
#include "driver/observer.hpp"
#include "protocol/tree_root.hpp"
#include "scheduler/scheduler.hpp"
#include "transport/transport.hpp"

namespace rekindle::checkpoint {
class Session;
}  // namespace rekindle::checkpoint

namespace rekindle::detail {

/// The run failed for a reason outside the program, so that running it again may succeed.
class RestartableError : public Error {
 public:
  using Error::Error;
};

/// Connects the scheduler to the transport, the clock and the user's calls.
class Driver {
 public:
  Driver(std::shared_ptr<Transport> transport, std::shared_ptr<const RankTree> tree,
         const std::vector<WorkerInfo>& workers, SchedulerSettings settings, std::uint64_t result_budget_bytes);
  Driver(const Driver&) = delete;
  ~Driver();

  /// For `DriverLock`, which callers must hold.
  const DriverPtr& get_slot() const { return slot_; }

  Nodes& nodes() { return nodes_; }
  Graph& graph() { return scheduler_.get_graph(); }
  /// Call after changing the graph. Commands that free no memory wait for the next job.
  void send_graph_changes();

  /// As `run_node`. Returns false if some task kept its result because it exceeded its part of `max_result_bytes`.
  bool run_job(NodeId node, PartitionRange partitions, const std::function<void(const Payload&)>& receive,
               std::size_t kept_bytes_per_record, std::uint64_t max_result_bytes = ~std::uint64_t{0});
  std::size_t get_worker_count() const { return scheduler_.get_worker_registry().get_active_workers().size(); }
  /// Safe in a signal handler.
  static void cancel();
  /// Handles the events that were received between jobs, such as losses.
  void handle_pending_events();
  /// Stops the workers and waits for their acknowledgements. Returns whether all of them are alive.
  bool stop(int status);

  // The runtime sets these two before it calls the driver function.
  Context* context = nullptr;
  checkpoint::Session* checkpoint_session = nullptr;

  std::vector<std::unique_ptr<Observer>> observers;
  Recovery recovery;
  Metrics metrics;

 private:
  struct Job;
  struct Traffic {
    std::uint64_t message_count = 0;
    std::uint64_t size_bytes = 0;
    void add(const Message& message);
  };

  bool receive_event();
  void dispatch_events();
  void accept_result(reply::Finished& report);
  /// Calls `notify(observer)` for each observer, and removes those that throw.
  template <class Notify>
  void notify_observers(const Notify& notify);
  /// Cancels the running job, which then throws the exception that is being handled.
  void abort_job();
  void wait_for_job_end();
  void send_message(int rank, Message message, bool is_urgent);
  void queue_commands();
  void flush_commands();
  [[noreturn]] void throw_failure(const Failure& failure);

  const DriverPtr slot_ = std::make_shared<DriverSlot>();
  std::shared_ptr<Transport> transport_;
  Scheduler scheduler_;
  Nodes nodes_;
  std::uint64_t result_budget_bytes_;
  TreeRoot tree_root_;
  Traffic sent_;
  Traffic received_;
  /// The events that `dispatch_events` is handling, kept for their capacity.
  Events dispatched_events_;
  bool frees_data_ = false;
  /// Once set, no further job can run.
  std::optional<std::string> fatal_error_;
  Job* job_ = nullptr;
};

}  // namespace rekindle::detail
