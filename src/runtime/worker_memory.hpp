#pragma once

#include <rekindle/cluster.hpp>
#include <string>
#include <vector>

namespace rekindle::detail {

/// Opens the memfd of the first worker on the host of `rank` as the store of shared broadcasts, unless `rank` is the
/// only worker there. `store_addresses` is by rank.
void open_host_store(const Cluster& cluster, int rank, const std::vector<std::string>& store_addresses);

/// Makes glibc keep freed memory, so that a task's temporary arrays cause no page faults in later iterations.
void configure_malloc(const RankInfo& worker);

}  // namespace rekindle::detail
