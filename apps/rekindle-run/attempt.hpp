#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "console.hpp"
#include "job_directory.hpp"
#include "processes.hpp"

namespace rekindle::launcher {

struct Outcome {
  enum class Kind {
    finished,       ///< the program exited after `rk::run`, or the supervisor received a stop signal
    never_started,  ///< no rank reached `rk::run`
    lost,           ///< another attempt may succeed
  };
  Kind kind;
  int status = 1;
  std::string reason;
};

/// One run of mpirun. No process or shared-memory file of the job outlives this object.
class Attempt {
 public:
  Attempt(const Options& options, Console& console, const std::filesystem::path& job_directory, Variables variables);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  /// Starts mpirun and returns when all of the job's processes have terminated. Call it once.
  Outcome run();

 private:
  enum class DriverLocation { unknown, local, remote };

  void poll_job();
  void inspect_processes();
  void deliver_signals();
  /// The reason to terminate an mpirun that is still running; empty if there is none.
  std::string detect_fault();
  bool has_driver_ended() const;
  void terminate_mpirun();
  Outcome classify_exit(const std::string& fault) const;

  const Options& options_;
  Console& console_;
  ReportDirectory report_directory_;
  std::optional<TemporaryDirectory> mpi_directory_;
  Command command_;
  Reports reports_;
  pid_t mpirun_pid_ = 0;
  std::optional<int> mpirun_wait_status_;
  bool has_terminated_mpirun_ = false;

  // Times are relative to the attempt's start, and exclude periods in which the supervisor was suspended.
  double now_s_ = 0;
  double next_inspection_s_ = 0;
  double last_output_s_ = 0;
  std::optional<double> driver_end_s_;
  std::optional<double> ranks_missing_since_s_;
  std::map<pid_t, double> stopped_since_s_;

  DriverLocation driver_location_ = DriverLocation::unknown;
  pid_t rank_wrapper_pid_ = 0;  ///< of a local driver
  std::set<std::string> shared_segments_;
};

}  // namespace rekindle::launcher
