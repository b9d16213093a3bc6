#pragma once

#include <functional>
#include <string>

/// How a run ends, and how the supervisor (rekindle-run or a job script) receives its status. The status of `mpirun`
/// is unreliable: it can exit with 0 after losing every rank.
namespace rekindle::detail {

struct Outcome {
  int status = 0;
  std::string error = {};
  bool is_restartable = false;
};

/// Calls `work`, and converts its exception, if any.
Outcome capture_outcome(const std::function<void()>& work);

/// Flushes standard output, prints the error and writes the supervisor's status file. Returns the final status.
int report_outcome(Outcome outcome);
/// Creates the empty file STATUS_FILE.`name`, if there is a supervisor. Any rank may call this.
void create_status_marker(const std::string& name);
/// After this, the driver's process belongs to the program: its status is the job's, and its children may outlive it.
void release_driver_process();
/// The status with which a worker exits. Under a supervisor it is 0, because a failing worker would make `mpirun` kill
/// the driver during the rest of its `main`.
int get_worker_status(int run_status);

/// If the driver function calls `exit`, reports that status and calls `stop_workers` with it. MPI would not notify the
/// workers of such an exit, and the supervisor would take it for a lost driver. Has no effect after `report_outcome`.
void report_outcome_at_exit(std::function<void(int status)> stop_workers);
/// Makes `exit` skip the destructors of static objects, which a stuck task may be using. Code after `run` still runs.
void skip_cleanup_at_exit();

}  // namespace rekindle::detail
