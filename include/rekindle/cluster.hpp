#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rekindle {

/// The failures since the program began, and the work of recovering from them.
struct Recovery {
  std::uint64_t ranks_lost = 0;          ///< workers and spares that died or were evicted
  std::uint64_t spares_used = 0;         ///< spares that replaced a worker
  std::uint64_t partitions_rebuilt = 0;  ///< partitions that were recomputed from lineage
  std::uint64_t resumed_from_round = 0;  ///< the iteration at which a loop last resumed, or 0
};

/// Totals since the program began.
struct Metrics {
  std::uint64_t jobs = 0;             ///< that have ended
  std::uint64_t stages = 0;           ///< that have started
  std::uint64_t tasks = 0;            ///< that have finished
  std::uint64_t shuffles = 0;         ///< exchanges that delivered a shuffle
  std::uint64_t exchanged_bytes = 0;  ///< moved between workers
  std::uint64_t spilled_bytes = 0;    ///< written to scratch files
};

/// One process of the run, as it started.
struct RankInfo {
  std::string host;                ///< the host name
  std::int64_t pid = 0;            ///< the process id on that host
  std::uint64_t cores = 0;         ///< that it may run on
  std::uint64_t threads = 0;       ///< for tasks; 0 on a rank that only drives
  std::uint64_t budget_bytes = 0;  ///< the memory budget
  std::string scratch;             ///< the directory for spilled data
  bool spare = false;              ///< whether it waits to replace a worker
};

/// The processes of the run.
struct Cluster {
  std::vector<RankInfo> ranks;  ///< by rank
  std::string mpi_version;      ///< empty without a launcher
  bool live_recovery = false;   ///< whether the run survives the death of a worker
};

}  // namespace rekindle
