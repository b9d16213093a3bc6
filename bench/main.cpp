#include <filesystem>
#include <iostream>

#include <rekindle/context.hpp>

#include "process_memory.hpp"
#include "workload.hpp"

namespace rk = rekindle;

namespace {

/// The sum of the peak resident memory of the ranks on this host.
std::int64_t sum_peak_bytes(const rk::Context& ctx) {
  const std::vector<rk::RankInfo>& ranks = ctx.cluster().ranks;
  std::int64_t total = 0;
  for (const rk::RankInfo& rank : ranks)
    total += rank.host == ranks[0].host ? bench::read_memory_bytes(rank.pid, "VmHWM:") : 0;
  return total;
}

void run_workload(rk::Context& ctx) {
  const auto& args = ctx.args();
  if (args.size() != 3 || !bench::get_workloads().contains(args[0])) {
    std::string usage = "usage: rekindle-bench WORKLOAD DATA_DIR OUT_DIR, where WORKLOAD is one of:";
    for (const auto& [name, workload] : bench::get_workloads()) usage += " " + name;
    throw rk::InputError(usage);
  }
  ctx.declare_pure();
  std::filesystem::create_directories(args[2]);
  const std::string output_directory = args[2] + "/rekindle-" + args[0];
  const auto remove_output = [&] { std::filesystem::remove_all(output_directory); };
  const auto run_once = [&](bench::Stopwatch& watch) {
    bench::Run run{ctx, watch, args[1], output_directory};
    return bench::get_workloads().at(args[0])(run);
  };
  std::cout << bench::measure_workload("rekindle", args[0], remove_output, run_once, [&] {
    return sum_peak_bytes(ctx);
  }) << '\n';
}

}  // namespace

int main(int argc, char** argv) { return rk::run(argc, argv, run_workload); }
