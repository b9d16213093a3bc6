#pragma once

#include <rekindle/context.hpp>

#include "common/process.hpp"
#include "runtime/address_space.hpp"

namespace rekindle::detail {

/// What each rank measures on its host and sends to all others at start-up.
struct Resources {
  ProcessId process;
  std::uint64_t program = 0;
  std::uint64_t cores = 0;
  /// Equal for ranks of a host that may run on the same cores.
  std::uint64_t core_set = 0;
  /// The minimum of the host's RAM, the cgroup's limit and Slurm's.
  std::uint64_t memory_limit_bytes = 0;
  AddressSpace address_space;
  std::string temporary_directory;

  static Resources measure();
};

/// Divides each host's cores and memory among its ranks. The last ranks are the spares.
std::vector<RankInfo> assign_resources(const std::vector<Resources>& ranks, const Options& options);

/// `thread_count` is the number of task threads in the driver's process.
std::uint64_t compute_result_budget_bytes(const Resources& driver, std::uint64_t thread_count, const Options& options);

}  // namespace rekindle::detail
