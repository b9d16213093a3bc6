#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "monitor/timeline.hpp"

namespace rekindle::monitor {

/// All RDDs with one name and call site.
struct Operation {
  static constexpr std::uint64_t no_node = ~std::uint64_t{0};

  std::string name;
  std::string call_site;
  /// The smallest node id among them. Data flows from smaller to larger ids, except into a loop's next iteration.
  std::uint64_t first_node = no_node;
  std::uint64_t partition_count = 0;
  bool writes_shuffle = false;
  bool is_cached = false;
  bool is_rebuilt = false;
  bool has_failed = false;
};

/// Totals over all runs of the stage that ends in one operation.
struct StageTotals {
  std::size_t operation_index = 0;
  bool writes_shuffle = false;
  std::uint64_t run_count = 0;
  std::uint64_t task_count = 0;
  std::uint64_t rebuilt_task_count = 0;
  double wall_seconds = 0;  ///< including the exchange that follows
  double task_seconds = 0;
  double slowest_task_seconds = 0;  ///< summed over runs
  double mean_task_seconds = 0;     ///< summed over runs
  std::uint64_t shuffle_bytes = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  std::uint64_t cached_bytes = 0;
  std::uint64_t cache_read_count = 0;
  std::uint64_t cache_miss_count = 0;
};

struct Incident {
  enum class Kind { rank_loss, recovery, job_failure, notice };

  Kind kind;
  double seconds;
  std::string message;
  std::size_t lane_index = 0;  ///< only for `Kind::rank_loss`
};

/// A row of the timeline: the exchanges, one rank or several ranks.
struct Lane {
  std::string label;
  std::string hosts;
  std::uint64_t thread_count = 0;
  std::size_t live_rank_count = 0;
  std::optional<double> loss_seconds;  ///< the time at which its last rank was lost
};

/// The content of the report. Its size does not depend on the length of the run. Times are relative to the run's start.
struct History {
  std::string command;
  std::string cluster_description;
  int exit_status = 0;
  std::string error;
  double wall_seconds = 0;
  std::uint64_t job_count = 0;
  std::uint64_t lost_rank_count = 0;

  std::vector<Operation> operations;
  /// From parent to child, as indices into `operations`.
  std::set<std::pair<std::size_t, std::size_t>> edges;
  std::vector<StageTotals> stages;
  std::vector<Incident> incidents;
  std::uint64_t omitted_incident_count = 0;
  std::vector<Lane> lanes;
  Timeline timeline{0};
};

}  // namespace rekindle::monitor
