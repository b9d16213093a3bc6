#include <rekindle/rdd.hpp>

#include "workload.hpp"

namespace bench {
namespace {

Digest run_latency(Run& run) {
  constexpr int job_count = 500;
  const auto tiny = run.ctx.range(0, 100, 1, 2).cache();
  tiny.count();
  run.watch.mark_loaded();
  run.watch.job_count = job_count;
  std::uint64_t total = 0;
  for (int job = 0; job < job_count; ++job) total += tiny.count();
  return make_count_digest(total);
}

const Registration latency_registration("latency", run_latency);

}  // namespace
}  // namespace bench
