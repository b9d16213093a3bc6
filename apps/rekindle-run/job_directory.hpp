#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

#include "mpirun.hpp"
#include "options.hpp"

namespace rekindle::launcher {

/// A private directory, which the destructor removes recursively.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const std::filesystem::path& parent);
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();
  const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A writable directory that the supervisor and every rank can access. Throws `UsageError` if there is none.
std::filesystem::path select_state_directory(const Options& options);

/// Reports the wait status of rank 0's process to the supervisor. Called by that process's parent, on any host.
void report_wait_status(int wait_status);

/// What the ranks of one attempt have reported.
struct Reports {
  bool started = false;             ///< some rank has reached `rk::run`
  std::optional<pid_t> driver_pid;  ///< known once MPI has started
  bool run_completed = false;       ///< the driver has determined the status of `rk::run`, and is stopping the workers
  bool run_returned = false;        ///< the driver has left `rk::run`, by returning or through `exit`
  std::optional<int> wait_status;   ///< of rank 0's process, as from `waitpid`
  bool restart_requested = false;
  bool workers_stopped = false;  ///< after the loss of a rank, which may be the driver
};

/// The directory in which the ranks of one attempt write their reports. Each attempt has its own, because a rank on an
/// unreachable host may outlive its attempt.
class ReportDirectory {
 public:
  explicit ReportDirectory(const std::filesystem::path& parent) : directory_(parent) {}
  /// Adds the variables through which the ranks find this directory.
  void add_variables(Variables& variables) const;
  Reports read_reports() const;

 private:
  TemporaryDirectory directory_;
};

}  // namespace rekindle::launcher
