#include "timing.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include <rekindle/error.hpp>

namespace bench {
namespace {

struct Measurement {
  double seconds;
  Stopwatch watch;
  std::string digest;
};

double round_to_six_digits(double value) { return std::round(value * 1e6) / 1e6; }

}  // namespace

std::string measure_workload(const char* system, const std::string& workload, const std::function<void()>& prepare,
                             const std::function<Digest(Stopwatch&)>& run,
                             const std::function<std::int64_t()>& get_peak_bytes) {
  std::vector<Measurement> runs;
  while (runs.size() < 3) {
    prepare();
    Stopwatch watch;
    const Digest digest = run(watch);
    const double seconds = watch.get_elapsed_seconds();
    runs.push_back({seconds, watch, digest()});
    if (runs.back().digest != runs.front().digest) {
      throw rekindle::Error("two runs of " + workload + " have different digests: " + runs.front().digest + " and " +
                            runs.back().digest);
    }
  }
  const Measurement& warm = runs[1].seconds <= runs[2].seconds ? runs[1] : runs[2];
  nlohmann::ordered_json line = {{"system", system},
                                 {"workload", workload},
                                 {"cold_s", round_to_six_digits(runs[0].seconds)},
                                 {"warm_s", round_to_six_digits(warm.seconds)}};
  const double iterate_seconds = warm.seconds - warm.watch.load_seconds.value_or(0);
  if (warm.watch.job_count) {
    line["job_ms"] = round_to_six_digits(iterate_seconds * 1000 / *warm.watch.job_count);
  } else if (warm.watch.load_seconds) {
    line["load_s"] = round_to_six_digits(*warm.watch.load_seconds);
    line["iterate_s"] = round_to_six_digits(iterate_seconds);
  }
  line["digest"] = warm.digest;
  if (get_peak_bytes) line["peak_bytes"] = get_peak_bytes();
  return line.dump();
}

}  // namespace bench
