#include "simulation/scenarios.hpp"

#include <array>
#include <cstdio>

namespace rekindle::simulation {

NodeId add_shuffle(Cluster& cluster, NodeId parent, PartitionId partition_count) {
  const NodeId map_output =
      cluster.add_node(NodeKind::map_output, cluster.get_graph().at(parent).partition_count, {{parent}});
  const NodeId shuffled = cluster.add_node(NodeKind::shuffled, partition_count, {{map_output, {Mapping::none}}});
  const NodeId reader = cluster.add_node(NodeKind::pipelined, partition_count, {{shuffled}});
  cluster.get_graph().release(map_output);
  cluster.get_graph().release(shuffled);
  return reader;
}

NodeId add_iteration(Cluster& cluster, NodeId links, NodeId state) {
  const PartitionId partition_count = cluster.get_graph().at(links).partition_count;
  const NodeId joined = cluster.add_node(NodeKind::pipelined, partition_count, {{links}, {state}});
  const NodeId next = add_shuffle(cluster, joined, partition_count);
  cluster.get_graph().set_storage_level(next, StorageLevel::memory);
  cluster.get_graph().release(joined);
  cluster.get_graph().release(state);
  return next;
}

namespace {

constexpr std::int64_t small_lineage_bytes = 1 << 20;
/// Above all node ids, which are the default code ids.
constexpr std::uint32_t loop_code_id = 1 << 20;

bool run_loop(Cluster& cluster, std::mt19937_64& random, std::vector<NodeId>& handles) {
  const PartitionId partition_count = 1 + random() % 24;
  handles = {cluster.add_node(NodeKind::pipelined, partition_count, {})};
  handles.push_back(add_shuffle(cluster, handles[0], partition_count));
  cluster.get_graph().set_storage_level(handles[1], StorageLevel::memory);
  handles.push_back(cluster.add_node(NodeKind::supplied, partition_count, {}));
  for (std::uint64_t remaining_count = random() % 20; remaining_count > 0; --remaining_count) {
    cluster.next_code_id = loop_code_id;
    handles[2] = add_iteration(cluster, handles[1], handles[2]);
    if (random() % 4 != 0 && !cluster.run_job(handles[2])) return false;
  }
  cluster.next_code_id = 0;
  if (!cluster.run_job(handles[2])) return false;
  require(cluster.get_death_count() > 0 || cluster.statistics.repeated_partition_count == 0,
          "without a loss, a loop computes nothing twice");
  require(cluster.get_death_count() > 0 || cluster.get_graph().get_resident_node_count() <= 24,
          "a loop retains a bounded number of nodes");
  return true;
}

/// Adds a node that reads `state` twice: by a second narrow path, through a shuffle, or as two partitions' input.
NodeId add_diamond(Cluster& cluster, NodeId state, std::uint64_t shape) {
  const PartitionId partition_count = cluster.get_graph().at(state).partition_count;
  if (shape == 0) {
    Mapping neighbours{Mapping::listed};
    for (PartitionId p = 0; p < partition_count; ++p) neighbours.table.push_back({p, (p + 1) % partition_count});
    return cluster.add_node(NodeKind::pipelined, partition_count, {{state, neighbours}});
  }
  const NodeId branch = shape == 1 ? cluster.add_node(NodeKind::pipelined, partition_count, {{state}})
                                   : add_shuffle(cluster, state, partition_count);
  const NodeId next = cluster.add_node(NodeKind::pipelined, partition_count, {{state}, {branch}});
  cluster.get_graph().release(branch);
  return next;
}

/// A loop of diamonds that unpersists each iteration's input, or never persists it.
bool run_diamond_loop(Cluster& cluster, std::mt19937_64& random, std::vector<NodeId>& handles) {
  constexpr std::uint64_t iteration_count = 20;
  const PartitionId partition_count = 1 + random() % 4;
  const std::uint64_t shape = random() % 3;
  const bool persists = random() % 3 != 0;
  handles = {cluster.add_node(NodeKind::pipelined, partition_count, {})};
  for (std::uint64_t iteration = 1; iteration <= iteration_count; ++iteration) {
    handles.push_back(add_diamond(cluster, handles[0], shape));
    if (persists) cluster.get_graph().set_storage_level(handles[1], StorageLevel::memory);
    if ((persists || iteration == iteration_count) && !cluster.run_job(handles[1])) return false;
    cluster.get_graph().set_storage_level(handles[0], StorageLevel::none);
    cluster.get_graph().release(handles[0]);
    handles.erase(handles.begin());
  }
  // An iteration has up to 4 nodes, and the first reads the source twice. Unpersisted diamonds repeat some nodes.
  const std::uint64_t max_evaluation_count =
      (iteration_count * (persists ? 4 : 6) + 2) * partition_count * (1 + cluster.get_death_count());
  require(cluster.statistics.evaluation_count <= max_evaluation_count || cluster.can_repeat_tasks(),
          "each death costs a number of evaluations that is linear in the lineage");
  return true;
}

/// A loop with a large broadcast on a side branch of each iteration, under `small_lineage_bytes`.
bool run_growing_loop(Cluster& cluster, std::mt19937_64& random, std::vector<NodeId>& handles) {
  constexpr std::int64_t broadcast_bytes = small_lineage_bytes / 10;
  Graph& graph = cluster.get_graph();
  const PartitionId partition_count = 1 + random() % 4;
  const StorageLevel level = random() % 2 == 0 ? StorageLevel::memory : StorageLevel::replicated;
  const bool unpersists = random() % 2 == 0;
  handles = {cluster.add_node(NodeKind::pipelined, partition_count, {}),
             cluster.add_node(NodeKind::pipelined, partition_count, {})};
  for (int iteration = 0; iteration < 30; ++iteration) {
    const NodeId value = cluster.add_node(NodeKind::value, 0, {});
    graph.add_retained_bytes(graph.at(value), broadcast_bytes);
    const NodeId branch =
        cluster.add_node(NodeKind::pipelined, partition_count, {{handles[0]}, {value, {Mapping::none}}});
    handles.push_back(cluster.add_node(NodeKind::pipelined, partition_count, {{handles[1]}, {branch}}));
    graph.release(value);
    graph.release(branch);
    graph.set_storage_level(handles[2], level);
    if (!cluster.run_job(handles[2])) return false;
    if (unpersists) graph.set_storage_level(handles[1], StorageLevel::none);
    graph.release(handles[1]);
    handles.erase(handles.begin() + 1);
    require(graph.get_live_bytes() + graph.get_history_bytes() <= small_lineage_bytes + 4 * broadcast_bytes,
            "the driver's lineage stays within its bound");
  }
  graph.set_storage_level(handles[1], StorageLevel::none);
  return cluster.run_job(handles[1]);
}

bool run_random_graph(Cluster& cluster, std::mt19937_64& random, std::vector<NodeId>& handles) {
  const auto draw_partition_count = [&] {
    return static_cast<PartitionId>(1 + random() % (random() % 3 == 0 ? 20 : 7));
  };
  const auto get_partition_count = [&](NodeId node_id) { return cluster.get_graph().at(node_id).partition_count; };
  const auto add_pipelined_node = [&](PartitionId partition_count, std::vector<Dependency> dependencies) {
    handles.push_back(cluster.add_node(NodeKind::pipelined, partition_count, std::move(dependencies)));
  };
  add_pipelined_node(draw_partition_count(), {});
  for (int step = 0; step < 24; ++step) {
    const NodeId a = handles[handles.size() - 1 - random() % std::min<std::size_t>(3, handles.size())];
    const NodeId b = handles[random() % handles.size()];
    const PartitionId m = get_partition_count(a);
    const PartitionId n = get_partition_count(b);
    switch (random() % 11) {
      case 0:
        handles.push_back(
            cluster.add_node(random() % 2 == 0 ? NodeKind::supplied : NodeKind::pipelined, draw_partition_count(), {}));
        break;
      case 1: {
        const NodeId value = cluster.add_node(NodeKind::value, 0, {});
        add_pipelined_node(m, {{a}, {value, {Mapping::none}}});
        cluster.get_graph().release(value);
        break;
      }
      case 2:
        if (m + n <= 32) add_pipelined_node(m + n, {{a, {Mapping::window, 0, m}}, {b, {Mapping::window, m, n}}});
        break;
      case 10: add_pipelined_node(20, {{a, {Mapping::quotient, 20}}, {b, {Mapping::modulo, n}}}); break;
      case 3:
        add_pipelined_node((m + 1) / 2, {{a, {Mapping::grouped, m, (m + 1) / 2}}, {b, {Mapping::modulo, n}}});
        break;
      case 4:
      case 5: handles.push_back(add_shuffle(cluster, a, draw_partition_count())); break;
      case 6:
        cluster.get_graph().set_storage_level(random() % 3 == 0 ? b : a, static_cast<StorageLevel>(random() % 5));
        break;
      case 7:
        if (handles.size() == 1) break;
        std::erase(handles, b);
        cluster.get_graph().release(b);
        break;
      default:
        if (!(random() % 2 == 0 ? cluster.run_job(a) : cluster.run_reduction(a))) return false;
    }
  }
  return cluster.run_job(handles.back());
}

void check_transport_error_is_reported() {
  Cluster cluster({.worker_count = 3, .ranks_per_host = 8, .faults = {.transport_error = "MPI_ERR_NO_MEM"}}, 1);
  const NodeId shuffled = add_shuffle(cluster, cluster.add_node(NodeKind::pipelined, 3, {}), 3);
  require(!cluster.run_job(shuffled) && cluster.get_failure().message.ends_with("rank 3 reported: MPI_ERR_NO_MEM"),
          "an exchange that fails without a death reports its cause");
}

}  // namespace

int check_schedules(int first_seed, int schedule_count) {
  constexpr std::array scenarios{run_loop, run_random_graph, run_random_graph, run_diamond_loop,
                                 run_loop, run_random_graph, run_random_graph, run_growing_loop};
  check_transport_error_is_reported();
  int death_count = 0;
  int failed_job_count = 0;
  Statistics total;
  for (int seed = first_seed; seed < first_seed + schedule_count; ++seed) {
    try {
      std::mt19937_64 random(seed);
      const bool has_stalls = random() % 8 == 0;
      const FaultInjectionConfig faults{0.1 / static_cast<double>(1 + random() % 8), static_cast<int>(1 + random() % 4),
                                        has_stalls ? 0.01 : 0, random() % (has_stalls ? 2 : 8) == 0 ? 0.3 : 0};
      const auto run_scenario = scenarios[seed % scenarios.size()];
      SchedulerSettings settings{.speculation = random() % 4 == 0};
      if (run_scenario == run_growing_loop) settings.max_lineage_bytes = small_lineage_bytes;
      if (run_scenario == run_random_graph && random() % 2 == 0) settings.max_lineage_bytes = 0;
      Cluster cluster({.worker_count = static_cast<int>(2 + random() % (random() % 4 == 0 ? 12 : 6)),
                       .spare_count = static_cast<int>(random() % 3),
                       .ranks_per_host = static_cast<int>(1 + random() % 8),
                       .is_cyclic = random() % 4 == 0,
                       .tree_fan_out = random() % 4,
                       .faults = faults,
                       .settings = settings},
                      seed);
      std::vector<NodeId> handles;
      failed_job_count += run_scenario(cluster, random, handles) ? 0 : 1;
      for (const NodeId node_id : handles) cluster.get_graph().release(node_id);
      require(cluster.get_graph().size() == 0 && cluster.count_stored_items() == 0,
              "nothing is left once all handles are released");
      require(cluster.get_graph().get_live_bytes() == 0 && cluster.get_graph().get_history_bytes() == 0,
              "no bytes are counted once all handles are released");
      death_count += cluster.get_death_count();
      total.rebuilt_partition_count += cluster.statistics.rebuilt_partition_count;
      total.repair_count += cluster.statistics.repair_count;
      total.concurrent_attempt_count += cluster.statistics.concurrent_attempt_count;
      total.inner_death_count += cluster.statistics.inner_death_count;
      total.early_command_count += cluster.statistics.early_command_count;
      total.sparse_shuffle_count += cluster.statistics.sparse_shuffle_count;
      total.blocked_job_count += cluster.statistics.blocked_job_count;
    } catch (const std::exception& error) {
      std::printf("seed %d violates the invariant: %s\n", seed, error.what());
      return 1;
    }
  }
  std::printf("%d schedules: %d deaths, %lu repairs, %lu partitions rebuilt; %d expected job failures\n",
              schedule_count, death_count, total.repair_count, total.rebuilt_partition_count, failed_job_count);
  std::printf("%lu speculative attempts, %lu jobs waited for cancelled tasks\n", total.concurrent_attempt_count,
              total.blocked_job_count);
  std::printf("%lu deaths of inner nodes, %lu commands sent ahead, %lu sparse fetches\n", total.inner_death_count,
              total.early_command_count, total.sparse_shuffle_count);
  const bool covers_all_paths = total.repair_count > 0 && total.rebuilt_partition_count > 0 &&
                                total.concurrent_attempt_count > 0 && total.blocked_job_count > 0 &&
                                total.inner_death_count > 0 && total.early_command_count > 0 &&
                                total.sparse_shuffle_count > 0;
  return death_count >= schedule_count && covers_all_paths ? 0 : 1;
}

}  // namespace rekindle::simulation
