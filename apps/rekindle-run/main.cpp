// rekindle-run: a supervisor for mpirun, whose exit status is unreliable if ranks can fail.
#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <cstdio>

#include "attempt.hpp"
#include "common/log_level.hpp"
#include "rank_wrapper.hpp"
#include "staged_output.hpp"

namespace rekindle::launcher {
namespace {

void install_logger() {
  spdlog::set_default_logger(spdlog::stderr_logger_st("rekindle-run"));
  spdlog::set_pattern("%n: %T.%e %l: %v");
}

int supervise_job(const Options& options, Console& console) {
  using Kind = Outcome::Kind;
  const TemporaryDirectory job_directory(select_state_directory(options));
  Variables variables;
  console.add_terminal_variables(variables);
  // A batch script provides a journal that persists across a requeue.
  std::string journal = get_variable("REKINDLE_OUTPUT_JOURNAL");
  if (journal.empty()) {
    journal = job_directory.get_path() / "outputs";
    variables["REKINDLE_OUTPUT_JOURNAL"] = journal;
  }
  // A restarted shell would lose its session's state.
  const int max_restarts = options.is_shell_program() ? 0 : options.max_restarts;

  for (int restart_count = 0;; ++restart_count) {
    const Outcome outcome = Attempt(options, console, job_directory.get_path(), variables).run();
    remove_staged_output(journal);
    if (outcome.kind == Kind::finished || (outcome.kind == Kind::never_started && restart_count == 0)) {
      if (!outcome.reason.empty()) spdlog::error(outcome.reason);
      return outcome.status;
    }
    if (outcome.kind == Kind::never_started || restart_count == max_restarts) {
      spdlog::error("{}; giving up after {} restart{}", outcome.reason, restart_count, restart_count == 1 ? "" : "s");
      return options.give_up_status;
    }
    spdlog::warn("{}; restart {} of {}", outcome.reason, restart_count + 1, max_restarts);
  }
}

/// Prevents the supervisor's files from reusing the descriptors of standard streams that the caller closed.
void open_standard_streams() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (::fcntl(descriptor, F_GETFD) < 0) check_result(::open("/dev/null", O_RDWR), "open /dev/null");
  }
}

int run_launcher(const Options& options) {
  spdlog::set_level(spdlog::level::from_str(detail::get_log_level_name(options.log_level)));
  if (options.help) {
    std::fputs(get_usage_text().c_str(), stdout);
  } else if (options.version) {
    std::puts("rekindle-run " REKINDLE_VERSION);
  } else if (options.dry_run) {
    std::puts(make_mpirun_command(options, {}).to_string().c_str());
  } else {
    open_standard_streams();
    Console console(options);
    const int status = supervise_job(options, console);
    return console.flush_output() || status != 0 ? status : 128 + console.get_stop_signal();
  }
  return 0;
}

}  // namespace
}  // namespace rekindle::launcher

int main(int argc, char** argv) {
  using namespace rekindle::launcher;
  install_logger();
  try {
    if (argc > 2 && argv[1] == rank_wrapper_option) run_rank(argv + 2);
    return run_launcher(parse_options({argv + 1, argv + argc}));
  } catch (const UsageError& error) {
    std::fprintf(stderr, "rekindle-run: %s (see --help)\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    spdlog::error(error.what());
    return 1;
  }
}
