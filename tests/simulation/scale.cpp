#include <cstdio>

#include "simulation/scenarios.hpp"

namespace rekindle::simulation {
namespace {

/// An InfiniBand cluster with 128 cores on each host.
constexpr NetworkModel cluster_network{
    .latency_seconds = 2e-6, .jitter_seconds = 1e-6, .bytes_per_second = 10e9, .overhead_seconds = 0.5e-6};
constexpr int cluster_ranks_per_host = 128;
constexpr int measured_iteration_count = 12;

}  // namespace

void report_scale(PartitionId partition_count, double partition_seconds, std::span<const int> rank_counts) {
  std::puts(
      "ranks  iteration_ms  efficiency  driver_ms  sent  sent_bytes  received  received_bytes  (the last 5 for each "
      "stage)");
  for (const int rank_count : rank_counts) {
    Cluster cluster({.worker_count = rank_count - 1,
                     .ranks_per_host = cluster_ranks_per_host,
                     .network = cluster_network,
                     .partition_seconds = partition_seconds},
                    1);
    const NodeId links = cluster.add_node(NodeKind::pipelined, partition_count, {});
    cluster.get_graph().set_storage_level(links, StorageLevel::memory);
    NodeId state = cluster.add_node(NodeKind::pipelined, partition_count, {});
    double start_time = 0;
    for (int iteration = 0; iteration <= measured_iteration_count; ++iteration) {
      cluster.next_code_id = 1 << 20;
      state = add_iteration(cluster, links, state);
      require(cluster.run_job(state, NodeKind::partial_results), "a job without faults succeeds");
      if (iteration > 0) continue;
      cluster.statistics = {};
      start_time = cluster.get_time();
    }
    const Statistics& total = cluster.statistics;
    const auto divide_by_stages = [&](auto value) {
      return static_cast<double>(value) / static_cast<double>(total.stage_count);
    };
    const double seconds = cluster.get_time() - start_time;
    const double work_seconds = static_cast<double>(total.stage_count) * partition_count * partition_seconds;
    std::printf("%5d  %12.2f  %10.2f  %9.3f  %4.1f  %10.0f  %8.1f  %14.0f\n", rank_count,
                1e3 * seconds / measured_iteration_count, work_seconds / (rank_count - 1) / seconds,
                divide_by_stages(1e3 * total.driver_seconds), divide_by_stages(total.sent_count),
                divide_by_stages(total.sent_bytes), divide_by_stages(total.received_count),
                divide_by_stages(total.received_bytes));
  }
}

}  // namespace rekindle::simulation
