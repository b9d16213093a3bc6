#include "runtime/exit_status.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "common/atomic_file.hpp"
#include "common/watchdog.hpp"
#include "driver/driver.hpp"
#include "protocol/current_failure.hpp"
#include "transport/world.hpp"

namespace rekindle::detail {
namespace {

/// The process whose driver has not yet reported its outcome, or 0.
std::atomic<pid_t> unreported_driver_pid = 0;

/// Null without a supervisor.
const char* get_status_path() { return std::getenv("REKINDLE_STATUS_FILE"); }

/// After losing a host, `mpirun` may exit and leave the driver running with no reader for its output.
bool has_launcher_exited() {
  pollfd standard_error{STDERR_FILENO, 0, 0};
  return poll(&standard_error, 1, 0) > 0 && (standard_error.revents & (POLLERR | POLLHUP)) != 0;
}

}  // namespace

Outcome capture_outcome(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const Exit& exit) {
    return {exit.status};
  } catch (const RestartableError& error) {
    return {1, error.what(), true};
  } catch (const RankDeathError& error) {
    return {1, error.what(), true};
  } catch (...) {
    const Failure failure = describe_current_exception();
    return {failure.is_input_error ? 2 : 1, failure.message};
  }
}

int report_outcome(Outcome outcome) {
  watchdog::block_if_terminating();
  unreported_driver_pid = 0;
  if (!std::cout.flush() || std::fflush(stdout) != 0) {
    if (outcome.status == 0) outcome = {1, "cannot write to standard output"};
  }
  if (!outcome.error.empty()) {
    const std::string line = "rekindle: " + outcome.error + '\n';
    std::fwrite(line.data(), 1, line.size(), stderr);
  }
  if (const char* path = get_status_path()) {
    const bool needs_restart = outcome.is_restartable || has_launcher_exited();
    // The supervisor treats a missing file as a lost driver.
    std::ignore = write_file_atomically(path, needs_restart ? "restart\n" : fmt::format("exit {}\n", outcome.status));
  }
  return outcome.status;
}

void create_status_marker(const std::string& name) {
  if (const char* path = get_status_path()) std::ofstream(path + ('.' + name)).close();
}

void release_driver_process() {
  watchdog::keep_children();
  create_status_marker("returned");
}

int get_worker_status(int run_status) { return get_status_path() != nullptr ? 0 : run_status; }

void report_outcome_at_exit(std::function<void(int status)> stop_workers) {
  // Never destroyed, because the exit handler uses it.
  static auto* const stop_function = new std::function<void(int)>;
  *stop_function = std::move(stop_workers);
  unreported_driver_pid = getpid();
  const auto handle_exit = [](int exit_code, void*) {
    if (unreported_driver_pid != getpid() || Task::current() != nullptr) return;
    const int status = report_outcome({exit_code & 255});
    (*stop_function)(status);
    release_driver_process();
    if (status != (exit_code & 255)) exit_now(status);
  };
  on_exit(handle_exit, nullptr);
}

void skip_cleanup_at_exit() {
  on_exit([](int status, void*) { exit_now(status); }, nullptr);
}

}  // namespace rekindle::detail
