#include "attempt.hpp"

#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <algorithm>
#include <cassert>
#include <csignal>
#include <rekindle/parse_number.hpp>

#include "common/clock.hpp"

namespace rekindle::launcher {
namespace {

/// The time that mpirun is allowed for starting a missing rank, for exiting after the driver, and for handling SIGTERM.
constexpr double grace_period_s = 2;
/// A poll that takes longer than this was suspended, and counts as this long.
constexpr double max_poll_duration_s = 0.25;

bool is_signal_status(int status) { return status > 128 && status <= 128 + SIGSYS; }

/// The status that a shell would report.
int get_exit_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace

Attempt::Attempt(const Options& options, Console& console, const std::filesystem::path& job_directory,
                 Variables variables)
    : options_(options), console_(console), report_directory_(job_directory) {
  report_directory_.add_variables(variables);
  if (!options.may_use_remote_hosts()) {
    // Open MPI removes its files only on a normal exit, so they go into a directory that the supervisor removes.
    mpi_directory_.emplace(::access("/dev/shm", W_OK) == 0 ? "/dev/shm" : job_directory);
    for (const char* name : {"OMPI_MCA_btl_sm_backing_directory", "OMPI_MCA_btl_vader_backing_directory",
                             "PRTE_MCA_prte_tmpdir_base", "OMPI_MCA_orte_tmpdir_base"}) {
      if (get_variable(name).empty()) variables[name] = mpi_directory_->get_path();
    }
  }
  if (console.is_checkpoint_requested()) console.get_driver_signals().insert(SIGUSR1);
  command_ = make_mpirun_command(options, variables);
}

Attempt::~Attempt() {
  kill_descendants();
  for (const auto& path : shared_segments_) ::unlink(path.c_str());
}

Outcome Attempt::run() {
  assert(mpirun_pid_ == 0);
  spdlog::debug("running {}", command_.to_string());
  const auto pid = console_.start_command(command_);
  if (!pid) {
    return {Outcome::Kind::never_started, 2,
            fmt::format("cannot run {}: {}", command_.arguments[0], pid.error().message())};
  }
  mpirun_pid_ = *pid;
  std::string fault;
  while (!mpirun_wait_status_ && console_.get_stop_signal() == 0 && fault.empty()) {
    poll_job();
    inspect_processes();
    deliver_signals();
    fault = detect_fault();
  }
  terminate_mpirun();
  kill_descendants();
  console_.drain_output();
  reports_ = report_directory_.read_reports();
  return classify_exit(fault);
}

void Attempt::poll_job() {
  const double start_s = get_steady_seconds();
  const bool has_output = console_.poll_events();
  if (!mpirun_wait_status_) mpirun_wait_status_ = reap_children(mpirun_pid_);
  if (!has_output) reports_ = report_directory_.read_reports();
  now_s_ += std::min(get_steady_seconds() - start_s, max_poll_duration_s);
  if (has_output) last_output_s_ = now_s_;
}

/// Detects what the engine's heartbeats cannot: ranks that stop or terminate during MPI's start-up or shutdown.
void Attempt::inspect_processes() {
  const bool is_new_driver = reports_.driver_pid && driver_location_ == DriverLocation::unknown;
  if (now_s_ < next_inspection_s_ && !is_new_driver) return;
  next_inspection_s_ = now_s_ + (reports_.driver_pid ? 1 : 0.25);
  if (is_new_driver)
    driver_location_ = options_.may_use_remote_hosts() ? DriverLocation::remote : DriverLocation::local;

  int live_rank_count = 0;
  int expected_rank_count = 0;
  std::map<pid_t, double> stopped_since_s;
  for (const Process& process : list_descendants()) {
    const bool is_driver = process.pid == reports_.driver_pid;
    if (is_driver && is_new_driver) {
      driver_location_ = DriverLocation::local;
      rank_wrapper_pid_ = process.group;
      shared_segments_.insert_range(list_shared_segments(process.pid));
    }
    if (process.parent == mpirun_pid_ && !reports_.driver_pid) {
      if (const auto size = parse_number<int>(read_process_variable(process.pid, "OMPI_COMM_WORLD_LOCAL_SIZE"))) {
        expected_rank_count = *size;
        ++live_rank_count;
      }
    }
    // Until the driver reports its pid, it is known only as a child of its wrapper.
    const bool is_monitored =
        process.pid == mpirun_pid_ || process.parent == mpirun_pid_ || is_driver || !reports_.driver_pid;
    if (!process.is_stopped || !is_monitored) continue;
    const double since_s = stopped_since_s_.try_emplace(process.pid, now_s_).first->second;
    stopped_since_s[process.pid] = since_s;
    // Once the engine is running, its own timeout expires first.
    if (now_s_ - since_s > options_.worker_timeout_s + (reports_.driver_pid ? grace_period_s : 0)) {
      spdlog::warn("killing process {}, which has been stopped for {:.1f} s", process.pid, now_s_ - since_s);
      ::kill(process.pid, SIGKILL);
    }
  }
  stopped_since_s_ = std::move(stopped_since_s);
  if (is_new_driver) console_.select_shell_input(driver_location_ == DriverLocation::local);
  if (live_rank_count >= expected_rank_count) {
    ranks_missing_since_s_.reset();
  } else if (!ranks_missing_since_s_) {
    ranks_missing_since_s_ = now_s_;
  }
}

/// Signals remain pending until MPI has started, because an earlier one would kill the driver.
void Attempt::deliver_signals() {
  auto& signals = console_.get_driver_signals();
  if (driver_location_ == DriverLocation::unknown) {
    signals.erase(SIGINT);
    return;
  }
  for (const int signal : std::exchange(signals, {})) {
    if (mpirun_wait_status_ || driver_end_s_ || reports_.run_completed) continue;
    if (driver_location_ == DriverLocation::local) {
      ::kill(*reports_.driver_pid, signal);
    } else if (signal != SIGINT) {
      ::kill(mpirun_pid_, signal);
    } else {
      spdlog::warn("cannot deliver Ctrl-C to rank 0, which is on another host");
    }
  }
}

/// The code after `rk::run`, in the driver or in a script that wraps it, has no timeout.
bool Attempt::has_driver_ended() const {
  if (!reports_.driver_pid && !reports_.run_completed) return false;
  if (reports_.wait_status) return true;
  if (driver_location_ != DriverLocation::local) return reports_.workers_stopped && !reports_.run_completed;
  return !find_process(reports_.run_returned ? rank_wrapper_pid_ : *reports_.driver_pid);
}

std::string Attempt::detect_fault() {
  if (mpirun_wait_status_) return {};
  if (!driver_end_s_ && (has_driver_ended() || reports_.restart_requested)) driver_end_s_ = now_s_;
  if (driver_end_s_) {
    // mpirun may still be forwarding the driver's output.
    return now_s_ - std::max(*driver_end_s_, last_output_s_) > grace_period_s ? "the driver was lost" : "";
  }
  if (reports_.driver_pid || reports_.run_completed) return {};
  if (ranks_missing_since_s_ && now_s_ - *ranks_missing_since_s_ > grace_period_s) {
    return "a rank terminated during MPI's start-up";
  }
  if (now_s_ > options_.start_timeout_s) {
    return fmt::format("MPI did not start within {} s (--start-timeout)", options_.start_timeout_s);
  }
  return {};
}

/// mpirun gets SIGTERM before SIGKILL, because only it can terminate remote ranks promptly.
void Attempt::terminate_mpirun() {
  if (mpirun_wait_status_) return;
  assert(mpirun_pid_ > 0);
  has_terminated_mpirun_ = true;
  ::kill(mpirun_pid_, SIGCONT);
  ::kill(mpirun_pid_, SIGTERM);
  const bool should_wait = options_.may_use_remote_hosts() || console_.get_stop_signal() != 0 || reports_.run_completed;
  const double deadline_s = now_s_ + (should_wait ? grace_period_s : 0);
  while (!mpirun_wait_status_ && now_s_ < deadline_s) poll_job();
}

Outcome Attempt::classify_exit(const std::string& fault) const {
  using Kind = Outcome::Kind;
  assert(has_terminated_mpirun_ || mpirun_wait_status_);
  const int stop_signal = console_.get_stop_signal();
  const auto& driver_status = reports_.wait_status;
  const bool was_mpirun_killed = !has_terminated_mpirun_ && WIFSIGNALED(*mpirun_wait_status_);
  // After `rk::run` has returned, the driver's status is final, because a restart would run the rest of `main` twice.
  // The exceptions are a stop signal, and an mpirun that was killed before it could forward the output.
  if (reports_.run_completed && reports_.run_returned && driver_status && !was_mpirun_killed) {
    if (!WIFSIGNALED(*driver_status)) return {Kind::finished, get_exit_status(*driver_status)};
    if (stop_signal != 0) return {Kind::finished, 128 + stop_signal};
    return {Kind::finished, get_exit_status(*driver_status),
            fmt::format("the driver was killed by signal {} after rk::run", WTERMSIG(*driver_status))};
  }
  if (stop_signal != 0) return {Kind::finished, 128 + stop_signal};
  if (was_mpirun_killed) {
    return {Kind::lost, 1, fmt::format("mpirun was killed by signal {}", WTERMSIG(*mpirun_wait_status_))};
  }
  if (reports_.restart_requested) return {Kind::lost, 1, "the job could not recover without a restart"};
  if (reports_.driver_pid) {
    const std::string suffix = driver_status ? fmt::format(" with status {}", get_exit_status(*driver_status)) : "";
    return {Kind::lost, 1, "the driver was lost" + suffix};
  }
  if (!fault.empty()) return {Kind::lost, 1, fault};

  const int status = WEXITSTATUS(*mpirun_wait_status_);
  if (reports_.started || status == 128 + SIGKILL) return {Kind::lost, 1, "the job terminated during MPI's start-up"};
  if (status == 0) {
    return {Kind::never_started, 1,
            options_.program[0] + " exited before it reached rk::run; is it a Rekindle program?"};
  }
  // mpirun reports its own errors, such as an invalid option or a missing program, as small negative numbers.
  return {Kind::never_started, status > 128 && !is_signal_status(status) ? 2 : status,
          options_.program[0] + " did not start"};
}

}  // namespace rekindle::launcher
