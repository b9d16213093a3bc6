#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace bench {

/// Summarises a workload's result. Called after the clock has stopped.
using Digest = std::function<std::string()>;

/// The clock of one run.
struct Stopwatch {
  double get_elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  /// For workloads that iterate: splits the time into `load_s` and `iterate_s`.
  void mark_loaded() { load_seconds = get_elapsed_seconds(); }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::optional<double> load_seconds;
  /// If set, the time after loading is reported as `job_ms`, divided by this count.
  std::optional<int> job_count;
};

/// Runs a workload three times, with `prepare` before each, and returns a line of JSON in the format of spark/run.sh.
/// `get_peak_bytes`, if set, is called after the last run. Throws if the digests differ.
std::string measure_workload(const char* system, const std::string& workload, const std::function<void()>& prepare,
                             const std::function<Digest(Stopwatch&)>& run,
                             const std::function<std::int64_t()>& get_peak_bytes = {});

}  // namespace bench
