#include "runtime/worker_memory.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "common/memory_file.hpp"
#include "memory/host_store.hpp"

namespace rekindle::detail {
namespace {

/// glibc's adaptive thresholds may reach these values too, but only after blocks that large have been freed.
constexpr int mmap_threshold_bytes = 32 << 20;
constexpr int trim_threshold_bytes = 64 << 20;

bool has_user_configured_malloc() {
  const char* const tunables = std::getenv("GLIBC_TUNABLES");
  return (tunables != nullptr && std::string_view(tunables).contains("glibc.malloc.")) ||
         std::getenv("MALLOC_MMAP_THRESHOLD_") != nullptr || std::getenv("MALLOC_TRIM_THRESHOLD_") != nullptr;
}

}  // namespace

void open_host_store(const Cluster& cluster, int rank, const std::vector<std::string>& store_addresses) {
  const auto is_on_host = [&](const RankInfo& other) { return other.host == cluster.ranks[rank].host; };
  const auto workers_begin = cluster.ranks.begin() + 1;
  if (rank == 0 || std::count_if(workers_begin, cluster.ranks.end(), is_on_host) < 2) return;
  const auto first_rank = std::find_if(workers_begin, cluster.ranks.end(), is_on_host) - cluster.ranks.begin();
  if (const int descriptor = MemoryFile::open(store_addresses[first_rank]); descriptor >= 0) set_host_store(descriptor);
}

void configure_malloc(const RankInfo& worker) {
  // Each thread's arena may keep `trim_threshold_bytes`, which must be small beside the budget.
  if (worker.budget_bytes / 4 / worker.threads < trim_threshold_bytes || has_user_configured_malloc()) return;
  mallopt(M_MMAP_THRESHOLD, mmap_threshold_bytes);
  mallopt(M_TRIM_THRESHOLD, trim_threshold_bytes);
}

}  // namespace rekindle::detail
