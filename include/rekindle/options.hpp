#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace rekindle {

/// The severity of a log record, in increasing order.
enum class LogLevel : std::uint8_t {
  debug,    ///< Details for diagnosing a problem.
  info,     ///< Normal events.
  warning,  ///< Problems after which the job continues.
  error,    ///< Failures.
};

/// The runtime options, from the command line or `REKINDLE_<NAME>`.
struct Options {
  /// Task threads per worker; 0 divides a host's cores among its workers.
  std::size_t threads = 0;
  /// Ranks that are reserved to replace lost workers.
  std::size_t spares = 0;
  /// Partitions of each input; 0 derives the count from the input's size.
  std::size_t partitions = 0;
  /// Memory budget per worker; 0 derives it from the host's limit.
  std::uint64_t memory_bytes = 0;
  /// Maximum size of one collected result; 0 derives it from the host's limit.
  std::uint64_t driver_memory_bytes = 0;
  /// Directory for spill files; empty selects `TMPDIR`, or else `/tmp`.
  std::string scratch;
  /// Directory for checkpoints, which all ranks must share; empty if none is configured.
  std::string checkpoint_dir;
  /// Interval between the checkpoints of a loop.
  double checkpoint_every_seconds = 600;
  /// Heartbeat timeout after which a rank is killed; 0 disables it.
  double worker_timeout_seconds = 30;
  /// Path of the HTML report; empty for none.
  std::string report;
  /// Suppresses the progress display.
  bool quiet = false;
  /// Runs copies of slow tasks on idle workers, even if they are not declared pure.
  bool speculation = false;
  /// Resumes a loop without comparing the values that its body binds.
  bool trust_bound_values = false;
  /// Log records below this level are discarded.
  LogLevel log_level = LogLevel::info;
};

/// A description of the runtime options, for a program's `--help`.
std::string get_runtime_options_help();

}  // namespace rekindle
