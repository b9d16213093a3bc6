// The driver's side of the simulation, and the failures.
#include "simulation/cluster.hpp"

#include <ctime>
#include <future>

#include "memory/memory.hpp"

namespace rekindle::simulation {
namespace {

constexpr double tick_seconds = 0.02;
constexpr double infinite_time = std::numeric_limits<double>::max();

std::string get_host(const ClusterConfig& config, int rank) {
  const int host_count = (config.worker_count + config.spare_count) / config.ranks_per_host + 1;
  return "host" + std::to_string(config.is_cyclic ? rank % host_count : rank / config.ranks_per_host);
}

std::vector<WorkerInfo> make_workers(const ClusterConfig& config) {
  std::vector<WorkerInfo> workers;
  for (int id = 1; id <= config.worker_count + config.spare_count; ++id)
    workers.push_back({id, get_host(config, id), id > config.worker_count});
  return workers;
}

/// Runs `work` on a thread of its own, whose malloc arena the simulated workers have not fragmented.
double measure_cpu_seconds(const std::function<void()>& work) {
  const auto get_cpu_seconds = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const auto run_timed = [&] {
    const double start = get_cpu_seconds();
    work();
    return get_cpu_seconds() - start;
  };
  return std::async(std::launch::async, run_timed).get();
}

RankTree make_tree(const ClusterConfig& config) {
  if (config.tree_fan_out == 0) return {get_host(config, 0), make_workers(config)};
  return {get_host(config, 0), make_workers(config), config.tree_fan_out};
}

}  // namespace

Cluster::Cluster(ClusterConfig config, std::uint64_t seed)
    : config_(std::move(config)),
      network_(1 + config_.worker_count + config_.spare_count, config_.network, seed),
      tree_(std::make_shared<RankTree>(make_tree(config_))),
      scheduler_(make_workers(config_), config_.settings),
      tree_root_(tree_, [this](int rank, Message message,
                               bool is_urgent) { driver_outbox_.emplace_back(rank, std::move(message), is_urgent); }),
      communicator_(scheduler_.get_worker_registry().get_members()),
      empty_page_(Page::seal(allocate_buffer(1), 1)) {
  for (const WorkerId id : communicator_)
    workers_.emplace_back(id, tree_, std::bind_front(&Cluster::send_message, this, id));
}

Purity Cluster::draw_purity() {
  if (!checks_contents() || network_.draw_bool(0.7)) return Purity::pure;
  return network_.draw_bool(0.7) ? Purity::undeclared : Purity::side_effects;
}

NodeId Cluster::add_node(NodeKind kind, PartitionId partition_count, std::vector<Dependency> dependencies) {
  const bool has_code =
      kind == NodeKind::pipelined || kind == NodeKind::map_output || kind == NodeKind::partial_results;
  return add_node(kind, partition_count, std::move(dependencies), has_code ? draw_purity() : Purity::pure,
                  next_code_id != 0 ? next_code_id++ : model_.get_next_id());
}

NodeId Cluster::add_node(NodeKind kind, PartitionId partition_count, std::vector<Dependency> dependencies,
                         Purity purity, std::uint32_t code_id) {
  const NodeId id = model_.get_next_id();
  get_graph().add(model_.add({.kind = kind,
                              .partition_count = partition_count,
                              .dependencies = std::move(dependencies),
                              .side_effects = purity == Purity::side_effects,
                              .is_pure = purity == Purity::pure,
                              .code_id = code_id}));
  return id;
}

bool Cluster::run_job(NodeId parent_id, NodeKind kind) {
  const Purity purity = draw_purity();
  const std::uint32_t code_id = next_code_id != 0 ? next_code_id++ : model_.get_next_id();
  for (bool has_ended = false; !has_ended;) {
    const NodeId node_id = add_node(kind, model_[parent_id].partition_count, {{parent_id}}, purity, code_id);
    has_ended = submit_and_wait(node_id);
    get_graph().release(node_id);
  }
  return check_job_end();
}

bool Cluster::run_reduction(NodeId parent_id) {
  const PartitionId leaf_count = model_[parent_id].partition_count;
  const PartitionId group_count = std::min<PartitionId>(leaf_count, 2);
  std::vector<NodeId> levels{add_node(NodeKind::partial_results, leaf_count, {{parent_id}})};
  if (submit_and_wait(levels[0]) && !job_end_.value().failure) {
    levels.push_back(
        add_node(NodeKind::partial_results, group_count, {{levels[0], {Mapping::grouped, leaf_count, group_count}}}));
    levels.push_back(add_node(NodeKind::partial_results, 1, {{levels[1], {Mapping::grouped, group_count, 1}}}));
    submit_and_wait(levels[2]);
  }
  for (const NodeId node_id : levels) get_graph().release(node_id);
  return job_end_.value().cancelled ? run_job(parent_id) : check_job_end();
}

bool Cluster::submit_and_wait(NodeId node_id) {
  result_node_id_ = node_id;
  job_end_.reset();
  call_scheduler([&] { scheduler_.submit_job(node_id, {0, model_[node_id].partition_count}, ~0ULL, get_time()); });
  double cancel_time =
      network_.draw_bool(config_.faults.cancel_probability) ? get_time() + network_.draw_seconds(0.2) : infinite_time;
  const double deadline = get_time() + 1000 * stall_seconds;
  for (double next_tick = get_time() + tick_seconds; !job_end_;) {
    require(get_time() < deadline, "a job ends");
    if (get_time() >= cancel_time) {
      cancel_time = infinite_time;
      call_scheduler([&] { scheduler_.cancel_job(get_time()); });
    } else if (!network_.run_next_action(next_tick)) {
      next_tick += tick_seconds;
      call_scheduler([&] { scheduler_.on_tick(get_time()); });
    }
  }
  return !job_end_.value().cancelled;
}

bool Cluster::check_job_end() const {
  if (!job_end_.value().failure) {
    require(computed_partitions_.at(result_node_id_) == PartitionRange{0, model_[result_node_id_].partition_count},
            "each partition is delivered");
    return true;
  }
  const Failure& failure = get_failure();
  require(failure.restartable, "a failure that the program has not caused is restartable");
  if (scheduler_.get_worker_registry().get_active_workers().empty() || !config_.faults.transport_error.empty())
    return false;
  if (failure.message.starts_with("both replicas")) {
    require(death_count_ >= 2, "a job survives one death after its lineage is truncated");
    return false;
  }
  // The third may be a worker that died with the task first in its queue, but before the command arrived.
  const auto died_after_start = [&](const Worker& worker) {
    const auto started = worker.started_partitions.find(failure.node_id);
    return worker.death_time && started != worker.started_partitions.end() &&
           started->second.contains(make_unit_range(failure.partition));
  };
  require(death_count_ >= 3 && std::ranges::count_if(workers_, died_after_start) >= 2,
          "a job fails only for a task that had started on the workers that died");
  return false;
}

std::size_t Cluster::count_stored_items() {
  call_scheduler([] {});
  tree_root_.flush();
  call_scheduler([] {});
  while (network_.has_actions()) network_.run_next_action(infinite_time);
  std::size_t item_count = 0;
  for (const Worker& worker : workers_) {
    if (worker.death_time) continue;
    require(worker.steps.is_idle(), "no step stays open");
    item_count += worker.definitions.size();
    for (NodeId node_id = 1; node_id < model_.get_next_id(); ++node_id)
      item_count +=
          worker.catalog.visit_blocks(node_id, {}, [](PartitionId, const StoredBlock&) { return false; }) ? 1 : 0;
  }
  return item_count;
}

void Cluster::queue_commands() {
  // As the real driver does, this defers a drop that frees no data until the next message.
  bool needs_flush = false;
  for (Multicast& multicast : std::exchange(scheduler_.commands, {})) {
    if (auto* define = std::get_if<command::Define>(&multicast.command))
      define->dependencies = model_[define->node_id].dependencies;
    const auto* drop = std::get_if<command::Drop>(&multicast.command);
    needs_flush |= drop == nullptr || drop->frees_data;
    tree_root_.add(std::move(multicast));
  }
  if (needs_flush) tree_root_.flush();
}

void Cluster::call_scheduler(const std::function<void()>& call) {
  const auto run_driver = [&] {
    call();
    queue_commands();
  };
  if (checks_contents()) {
    run_driver();
  } else {
    const double seconds = measure_cpu_seconds(run_driver);
    statistics.driver_seconds += seconds;
    network_.occupy(0, seconds);
  }

  for (auto& [rank, message, is_urgent] : std::exchange(driver_outbox_, {})) {
    ++statistics.sent_count;
    statistics.sent_bytes += message.back().size;
    send_message(0, rank, std::move(message), is_urgent);
  }
  for (Event& event : scheduler_.events) handle_event(event);
  scheduler_.events.clear();
}

void Cluster::handle_event(Event& event) {
  if (const auto* task = std::get_if<event::TaskFinished>(&event)) {
    const PartitionRange range = task->report.range;
    RangeSet& computed = computed_partitions_[task->node_id];
    statistics.rebuilt_partition_count += task->rebuilt ? range.size() : 0;
    statistics.repeated_partition_count += computed.get_intersection(range).count_elements();
    require(task->node_id != result_node_id_ || !computed.overlaps(range), "no result is delivered twice");
    computed.insert(range);
  }
  statistics.stage_count += std::holds_alternative<event::StageStarted>(event) ? 1 : 0;
  statistics.blocked_job_count += std::holds_alternative<event::JobBlocked>(event) ? 1 : 0;
  statistics.repair_count += std::holds_alternative<event::CommunicatorRepaired>(event) ? 1 : 0;
  if (auto* ended = std::get_if<event::JobEnded>(&event)) job_end_ = std::move(*ended);
}

void Cluster::send_message(int sender, int receiver, Message message, bool is_urgent) {
  const std::size_t size_bytes = message.back().size;
  network_.transmit(sender, receiver, size_bytes, [=, this, message = std::move(message)] {
    if (sender != 0 && get_time() > get_worker(sender).death_time.value_or(infinite_time)) return;
    if (receiver == 0) {
      ++statistics.received_count;
      statistics.received_bytes += size_bytes;
      return call_scheduler([&] {
        tree_root_.receive(message,
                           [&](WorkerId worker, Reply& reply) { scheduler_.on_reply(worker, reply, get_time()); });
        scheduler_.advance(get_time());
      });
    }
    if (network_.draw_bool(config_.faults.death_probability * (is_inner_node(receiver) ? 2 : 1))) {
      if (network_.draw_bool(0.5)) {
        kill_worker(receiver);
      } else {
        network_.schedule(network_.draw_seconds(0.02), [this, receiver] { kill_worker(receiver); });
      }
    }
    get_worker(receiver).inbox.emplace_back(sender, message, is_urgent);
    process_messages(get_worker(receiver));
  });
}

bool Cluster::is_inner_node(WorkerId id) const {
  return tree_->get_subtree_end(tree_->get_position(id)) > tree_->get_position(id) + 1;
}

void Cluster::kill_worker(WorkerId id) {
  Worker& worker = get_worker(id);
  if (worker.death_time || death_count_ == config_.faults.max_death_count) return;
  ++death_count_;
  statistics.inner_death_count += is_inner_node(id) ? 1 : 0;
  const double last_arrival_delay = network_.draw_seconds(2 * config_.network.jitter_seconds);
  worker.death_time = get_time() + last_arrival_delay;
  worker.attempts.clear();
  network_.schedule(last_arrival_delay + network_.draw_seconds(0.05), [this, id] {
    call_scheduler([&] {
      tree_root_.on_worker_lost(id);
      scheduler_.on_worker_lost(id, get_time());
    });
  });
  // Some workers in an exchange detect the failure; the others block until they receive `command::Halt`.
  for (Worker& peer : workers_) {
    if (!peer.active_exchange || (!peer.death_time && network_.draw_bool(0.5))) continue;
    abort_exchange(peer);
    process_messages(peer);
  }
  finish_shrink();
}

}  // namespace rekindle::simulation
