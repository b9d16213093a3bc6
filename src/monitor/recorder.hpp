#pragma once

#include <map>
#include <rekindle/context.hpp>

#include "driver/driver.hpp"
#include "monitor/history.hpp"
#include "monitor/parallelism_check.hpp"
#include "monitor/recovery_tracker.hpp"
#include "scheduler/graph.hpp"

namespace rekindle::monitor {

/// Aggregates the scheduler's events by call site.
class Recorder {
 public:
  Recorder(const Context& context, detail::Driver& driver, double now);

  void on_event(const detail::Event& event, double now);
  const History& finish_history(int exit_status, const std::string& error, double now);

 private:
  struct RankState {
    std::size_t lane_index = 0;
    /// For each thread, the end time of its last task.
    std::vector<double> thread_idle_times;
  };
  /// A stage or an exchange in progress.
  struct ActiveStage {
    std::size_t stage_index = 0;
    double start_seconds = 0;
    bool is_cached = false;
    std::size_t cached_input_count = 0;
    std::uint64_t task_count = 0;
    double task_seconds = 0;
    double slowest_task_seconds = 0;
  };

  void create_lanes(const Cluster& cluster);
  // These three return an index into `history_.operations` or `history_.stages`.
  std::size_t record_operation(const detail::RddNode& node);
  std::size_t find_or_add_operation(std::string_view name, std::string_view file, int line);
  std::size_t find_or_add_stage(std::size_t operation_index, bool writes_shuffle);
  void add_incident(Incident incident);

  // Times are in seconds since the run began.
  void handle_event(const detail::event::StageStarted& started, double time);
  void handle_event(const detail::event::TaskFinished& task, double time);
  void handle_event(const detail::event::StageEnded& ended, double time);
  void handle_event(const detail::event::ExchangeStarted& started, double time);
  void handle_event(const detail::event::ExchangeEnded& ended, double time);
  void handle_event(const detail::event::WorkerLost& lost, double time);
  void handle_event(const detail::event::JobEnded& ended, double time);

  detail::Driver& driver_;
  const double start_seconds_;
  History history_;
  RecoveryTracker recovery_tracker_;
  ParallelismCheck parallelism_check_;
  std::vector<RankState> ranks_;
  /// By line and file.
  std::map<std::tuple<int, std::string>, std::vector<std::size_t>, std::less<>> operations_by_call_site_;
  std::map<std::pair<std::size_t, bool>, std::size_t> stage_indices_;
  std::optional<ActiveStage> stage_;
  std::optional<ActiveStage> exchange_;
};

}  // namespace rekindle::monitor
