#pragma once

#include "simulation/cluster.hpp"

namespace rekindle::simulation {

/// Adds a shuffle of `parent`, and returns the node that reads it.
NodeId add_shuffle(Cluster& cluster, NodeId parent, PartitionId partition_count);
/// Adds one iteration of a PageRank-like loop: a join with static data, a shuffle and a cache. Releases `state`.
NodeId add_iteration(Cluster& cluster, NodeId links, NodeId state);

/// Checks the scheduler under seeded schedules of failures. Returns the exit status.
int check_schedules(int first_seed, int schedule_count);
/// Prints the modelled cost of a loop on each number of ranks.
void report_scale(PartitionId partition_count, double partition_seconds, std::span<const int> rank_counts);

}  // namespace rekindle::simulation
