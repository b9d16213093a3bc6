#pragma once

#include <initializer_list>
#include <optional>
#include <rekindle/options.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rekindle::launcher {

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Options {
  bool help = false;
  bool version = false;
  bool dry_run = false;
  bool recovery = true;
  bool stream = false;
  int max_restarts = 3;
  int give_up_status = 1;
  double start_timeout_s = 120;
  double worker_timeout_s = 30;  ///< the program's option, which also bounds how long a rank may remain stopped
  /// From the launcher's option, or else the program's, or else REKINDLE_LOG_LEVEL.
  LogLevel log_level = LogLevel::info;
  /// The value of the launcher's own `--log-level`, which becomes the ranks' default.
  std::optional<LogLevel> requested_log_level;
  std::string mpirun;
  std::string state_dir;
  std::vector<std::string> mpirun_arguments;
  std::vector<std::string> program;  ///< with its arguments

  /// Whether any of `names`, written without dashes, is passed to mpirun.
  bool has_mpirun_option(std::initializer_list<std::string_view> names) const;
  /// Whether ranks may run on hosts other than this one.
  bool may_use_remote_hosts() const;
  /// Whether the program is `rekindle shell`.
  bool is_shell_program() const;
};

/// Splits the command line into the launcher's options, mpirun's options and the program. Throws `UsageError`.
Options parse_options(const std::vector<std::string>& arguments);

/// The output of `--help`.
std::string get_usage_text();

}  // namespace rekindle::launcher
