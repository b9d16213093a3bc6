#pragma once

#include <list>

#include "protocol/tree_relay.hpp"
#include "protocol/tree_root.hpp"
#include "scheduler/scheduler.hpp"
#include "simulation/lineage_model.hpp"
#include "simulation/network.hpp"
#include "worker/step_progress.hpp"

namespace rekindle::simulation {

struct FaultInjectionConfig {
  /// The probability that a message kills its receiver, at once or after a short delay. It is doubled for an inner node
  /// of the tree of ranks.
  double death_probability = 0;
  int max_death_count = 0;
  /// The probability that a task stalls for a minute.
  double stall_probability = 0;
  /// The probability that a job is cancelled soon after its start, and then submitted again.
  double cancel_probability = 0;
  /// If not empty, every collective exchange fails with this error.
  std::string transport_error = {};
};

struct ClusterConfig {
  int worker_count = 0;
  int spare_count = 0;
  int ranks_per_host = 4;
  /// Whether ranks are dealt to hosts in turn, instead of in blocks.
  bool is_cyclic = false;
  /// 0 selects the default.
  std::size_t tree_fan_out = 0;
  NetworkModel network = {};
  FaultInjectionConfig faults = {};
  SchedulerSettings settings = {};
  /// If not 0, each partition takes this long and all shuffles are dense. Contents are then not checked.
  double partition_seconds = 0;
};

enum class Purity { pure, undeclared, side_effects };

struct Statistics {
  double driver_seconds = 0;
  /// Of the messages that the driver has sent and received.
  std::uint64_t sent_count = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_count = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t stage_count = 0;
  std::uint64_t rebuilt_partition_count = 0;
  /// Finished partitions that had been computed before.
  std::uint64_t repeated_partition_count = 0;
  std::uint64_t repair_count = 0;
  /// An evaluation is that of one partition of one node.
  std::uint64_t evaluation_count = 0;
  std::uint64_t concurrent_attempt_count = 0;
  std::uint64_t blocked_job_count = 0;
  std::uint64_t inner_death_count = 0;
  /// Counted on each worker.
  std::uint64_t early_command_count = 0;
  std::uint64_t sparse_shuffle_count = 0;
};

/// A seeded discrete-event simulation around the real scheduler, tree protocol and fetches. Tasks and collectives are
/// modelled. Each worker keeps its own state, and validates every command against it.
class Cluster {
 public:
  Cluster(ClusterConfig config, std::uint64_t seed);

  /// The node's purity is random.
  NodeId add_node(NodeKind kind, PartitionId partition_count, std::vector<Dependency> dependencies);
  Graph& get_graph() { return scheduler_.get_graph(); }
  /// Computes all partitions. Returns false if the job failed, and throws if the injected faults do not explain that.
  bool run_job(NodeId parent_id, NodeKind kind = NodeKind::pipelined);
  /// The same for a reduction whose subtrees the workers merge, in further jobs.
  bool run_reduction(NodeId parent_id);
  /// Delivers all commands, then counts the definitions and nodes with blocks on live workers.
  std::size_t count_stored_items();

  double get_time() const { return network_.get_time(); }
  int get_death_count() const { return death_count_; }
  /// Whether tasks may run again for a reason other than a death.
  bool can_repeat_tasks() const {
    return config_.faults.stall_probability > 0 || config_.faults.cancel_probability > 0;
  }
  const Failure& get_failure() const { return job_end_.value().failure.value(); }
  Statistics statistics;
  /// If not 0, the code ids of new nodes are consecutive from this one, as in each iteration of a loop.
  std::uint32_t next_code_id = 0;

 private:
  static constexpr double stall_seconds = 60;

  /// A task that a worker is running.
  struct Attempt {
    command::Run run;
    PartitionRange range;
    /// For each partition of the range.
    std::vector<std::uint64_t> contents = {};
    /// The code ids and partitions of the operators that must not run twice at once.
    std::set<std::pair<std::uint32_t, PartitionId>> impure_evaluations = {};
    /// As on a real worker, a cancelled attempt runs to its end, and another thread takes the queued tasks.
    bool is_cancelled = false;
  };
  struct Worker {
    Worker(WorkerId id, std::shared_ptr<const RankTree> tree, const SendMessage& send)
        : id(id), relay(std::move(tree), id, send), fetcher(id, catalog, steps, send) {}

    WorkerId id;
    /// Its messages that arrive later than this are lost.
    std::optional<double> death_time;
    /// With the sender, and whether the message is urgent.
    std::deque<std::tuple<WorkerId, Message, bool>> inbox;
    std::deque<Delivery> deliveries;
    TreeRelay relay;
    bool has_timer = false;
    /// The checksum of a block is its content, except in map output and shuffled nodes.
    Catalog catalog;
    StepSequencer steps;
    Fetcher fetcher;
    std::map<NodeId, std::vector<Dependency>> definitions;
    std::deque<std::pair<command::Run, PartitionRange>> queued_ranges;
    std::list<Attempt> attempts;
    std::map<NodeId, RangeSet> started_partitions;
    std::optional<Delivery> active_exchange;
    /// Set while the worker is in a shrink.
    std::optional<std::uint64_t> shrink_epoch;
    bool is_communicator_broken = false;
  };

  // cluster.cpp: the driver and the failures.
  Purity draw_purity();
  NodeId add_node(NodeKind kind, PartitionId partition_count, std::vector<Dependency> dependencies, Purity purity,
                  std::uint32_t code_id);
  /// Returns false if the job was cancelled.
  bool submit_and_wait(NodeId node_id);
  bool check_job_end() const;
  /// Runs `call`, then sends the scheduler's commands and handles its events.
  void call_scheduler(const std::function<void()>& call);
  void queue_commands();
  void handle_event(Event& event);
  Worker& get_worker(WorkerId id) { return workers_[id - 1]; }
  void send_message(int sender, int receiver, Message message, bool is_urgent);
  bool is_inner_node(WorkerId id) const;
  void kill_worker(WorkerId id);

  // worker_commands.cpp
  void process_messages(Worker& worker);
  void handle_command(Worker& worker, Delivery delivery);
  void advance_steps(Worker& worker);
  void return_ranges(Worker& worker, StepId stage_id, std::size_t max_range_count);
  static void reply_directly(Worker& worker, const Reply& reply);
  void abort_exchange(Worker& worker);
  void finish_exchange();
  void finish_shrink();

  // worker_tasks.cpp
  void start_task(Worker& worker);
  void finish_task(Worker& worker, const Attempt& attempt, double seconds);
  reply::Finished store_output(Worker& worker, const Attempt& attempt);
  Block make_map_output(const Attempt& attempt) const;
  std::uint64_t compute_content(Worker& worker, NodeId node_id, PartitionId partition, Attempt& attempt);
  void check_concurrency(const Attempt& attempt);
  bool checks_contents() const { return config_.partition_seconds == 0; }

  ClusterConfig config_;
  Network network_;
  std::shared_ptr<const RankTree> tree_;
  Scheduler scheduler_;
  TreeRoot tree_root_;
  /// What `tree_root_` has sent during the current `call_scheduler`.
  std::vector<std::tuple<int, Message, bool>> driver_outbox_;
  std::deque<Worker> workers_;
  std::vector<WorkerId> communicator_;
  std::size_t exchanging_worker_count_ = 0;
  int death_count_ = 0;

  LineageModel model_;
  /// The page of all slices, which are empty.
  std::shared_ptr<Page> empty_page_;
  std::map<NodeId, RangeSet> computed_partitions_;
  NodeId result_node_id_ = 0;
  std::optional<event::JobEnded> job_end_;
};

}  // namespace rekindle::simulation
