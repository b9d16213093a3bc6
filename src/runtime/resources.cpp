#include "runtime/resources.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <rekindle/detail/serialization/keys.hpp>
#include <rekindle/parse_number.hpp>

#include "execution/factories.hpp"
#include "transport/world.hpp"

namespace rekindle::detail {
namespace {

constexpr std::uint64_t unlimited = ~std::uint64_t{0};

std::uint64_t get_environment_number(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? parse_number<std::uint64_t>(value).value_or(0) : 0;
}

/// A limit may be set on any ancestor of the process's cgroup, in either version of the hierarchy.
std::uint64_t read_cgroup_limit_bytes() {
  std::uint64_t limit = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_v2 = line.starts_with("0::");
    if (!is_v2 && line.find(":memory:") == line.npos) continue;
    for (std::filesystem::path group = line.substr(line.find('/'));; group = group.parent_path()) {
      std::ifstream file(is_v2 ? "/sys/fs/cgroup" + group.string() + "/memory.max"
                               : "/sys/fs/cgroup/memory" + group.string() + "/memory.limit_in_bytes");
      if (std::uint64_t bytes = 0; file >> bytes) limit = std::min(limit, bytes);
      if (group == group.parent_path()) break;
    }
  }
  return limit;
}

std::uint64_t get_slurm_limit_bytes() {
  const std::uint64_t megabytes =
      std::max(get_environment_number("SLURM_MEM_PER_NODE"),
               get_environment_number("SLURM_MEM_PER_CPU") * get_environment_number("SLURM_CPUS_ON_NODE"));
  return megabytes > 0 ? megabytes << 20 : unlimited;
}

}  // namespace

Resources Resources::measure() {
  std::array<cpu_set_t, 8> cores{};
  sched_getaffinity(0, sizeof cores, cores.data());
  const auto physical = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const char* temporary = std::getenv("TMPDIR");
  return {ProcessId::get_current(),
          World::was_launched() ? compute_program_identity() : 0,
          static_cast<std::uint64_t>(CPU_COUNT_S(sizeof cores, cores.data())),
          hash_bytes(reinterpret_cast<const char*>(cores.data()), sizeof cores, 0),
          std::min({physical, read_cgroup_limit_bytes(), get_slurm_limit_bytes()}),
          AddressSpace::measure(),
          temporary != nullptr && *temporary != 0 ? temporary : "/tmp"};
}

std::vector<RankInfo> assign_resources(const std::vector<Resources>& ranks, const Options& options) {
  const bool is_single_process = ranks.size() == 1;
  if (!is_single_process && options.spares + 2 > ranks.size()) {
    throw InputError(
        fmt::format("--spares {} leaves no worker: of {} ranks, one is the driver", options.spares, ranks.size()));
  }
  const auto is_spare = [&](std::size_t rank) { return !is_single_process && rank + options.spares >= ranks.size(); };
  std::map<std::string, std::uint64_t> workers_by_host;
  std::map<std::pair<std::string, std::uint64_t>, std::uint64_t> active_workers_by_core_set;
  for (std::size_t rank = is_single_process ? 0 : 1; rank < ranks.size(); ++rank) {
    if (ranks[rank].program != ranks[0].program)
      throw InputError(fmt::format("rank {} runs another program, or another build of it, than rank 0", rank));
    ++workers_by_host[ranks[rank].process.host];
    active_workers_by_core_set[{ranks[rank].process.host, ranks[rank].core_set}] += is_spare(rank) ? 0 : 1;
  }

  std::vector<RankInfo> assignments;
  for (const Resources& rank : ranks) {
    RankInfo& assigned = assignments.emplace_back(RankInfo{rank.process.host, rank.process.pid, rank.cores});
    assigned.scratch = options.scratch.empty() ? rank.temporary_directory : options.scratch;
    assigned.spare = is_spare(assignments.size() - 1);
    if (!is_single_process && assignments.size() == 1) continue;
    const std::uint64_t workers_per_core_set =
        std::max<std::uint64_t>(1, active_workers_by_core_set[{assigned.host, rank.core_set}]);
    const std::uint64_t default_threads =
        std::min(rank.cores / workers_per_core_set, rank.address_space.get_max_thread_count());
    assigned.threads = options.threads != 0 ? options.threads : std::max<std::uint64_t>(1, default_threads);
    const std::uint64_t default_budget_bytes =
        std::min(rank.memory_limit_bytes / 10 * 6 / workers_by_host[assigned.host],
                 rank.address_space.get_data_bytes(assigned.threads) / 10 * 6);
    assigned.budget_bytes = options.memory_bytes != 0 ? options.memory_bytes : default_budget_bytes;
  }
  return assignments;
}

std::uint64_t compute_result_budget_bytes(const Resources& driver, std::uint64_t thread_count, const Options& options) {
  if (options.driver_memory_bytes != 0) return options.driver_memory_bytes;
  return std::min(driver.memory_limit_bytes, driver.address_space.get_data_bytes(thread_count)) / 10 * 4;
}

}  // namespace rekindle::detail
