// Measures the cost of recovery and of the memory budget. All ranks must be on one host.
//   mpirun --with-ft ulfm -n 4 rekindle-bench-promises kmeans-kill|pagerank-kill DATA_DIR --spares 1
//   mpirun --with-ft ulfm -n 3 rekindle-bench-promises stall
//   mpirun --with-ft ulfm -n 3 rekindle-bench-promises spill sort|reduce|group|join --memory 64M
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <rekindle/table.hpp>
#include <thread>

#include "algorithms/kmeans.hpp"
#include "algorithms/pagerank.hpp"
#include "problems.hpp"
#include "process_memory.hpp"
#include "splitmix.hpp"
#include "timing.hpp"

namespace bench {
namespace {

namespace rk = rekindle;
using Json = nlohmann::ordered_json;

void check_condition(bool condition, const char* message) {
  if (!condition) throw rk::Error(message);
}

/// Kills the first worker in the middle of the iteration that is about to start.
std::jthread schedule_worker_kill(const rk::Context& ctx) {
  return std::jthread([pid = static_cast<pid_t>(ctx.cluster().ranks.at(1).pid)] {
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    kill(pid, SIGKILL);
  });
}

Json measure_kmeans_kill(rk::Context& ctx) {
  Stopwatch loading;
  const rk::Table table = rk::read_table(ctx, ctx.args().at(1) + "/points.h5:/points");
  const auto points = table.rows.cache();
  points.count();
  const double load_seconds = loading.get_elapsed_seconds();
  std::jthread killer;
  const auto fit = [&](std::int64_t kill_iteration) {
    const auto on_iteration = [&](std::int64_t iteration, double) {
      if (iteration == kill_iteration) killer = schedule_worker_kill(ctx);
    };
    const Stopwatch watch;
    auto centers = apps::fit_kmeans(ctx, points, apps::take_first_rows(points, kmeans_clusters), table.width,
                                    {kmeans_iterations, {}, on_iteration})
                       .centers;
    return std::pair(watch.get_elapsed_seconds(), std::move(centers));
  };
  const auto clean = std::min(fit(-1), fit(-1));
  const auto killed = fit(kmeans_iterations / 2);
  check_condition(clean.second == killed.second && ctx.recovery().ranks_lost == 1,
                  "expected one lost rank and the centers of the run without a failure");
  return Json::object(
      {{"load_s", load_seconds}, {"clean_s", clean.first}, {"kill_cost_s", killed.first - clean.first}});
}

Json measure_pagerank_kill(rk::Context& ctx) {
  constexpr int iterations = 1000;
  constexpr int kill_iteration = 900;
  constexpr int window = 18;  // a multiple of the replication period
  const apps::PageRank graph(ctx.edge_list(ctx.args().at(1) + "/edges.txt"));
  std::vector<double> end_times{0};
  std::vector<std::int64_t> resident{0};
  std::jthread killer;
  const Stopwatch watch;
  const auto on_iteration = [&](std::int64_t iteration, double) {
    end_times.push_back(watch.get_elapsed_seconds());
    resident.push_back(0);
    for (const rk::RankInfo& rank : ctx.cluster().ranks) resident.back() += read_memory_bytes(rank.pid, "VmRSS:");
    if (iteration + 1 == kill_iteration) killer = schedule_worker_kill(ctx);
  };
  const auto top = apps::find_top_ranks(graph.fit(ctx, {iterations, {}, on_iteration}).ranks, 1);
  const auto get_mean_seconds = [&](int iteration) {
    return (end_times[iteration] - end_times[iteration - window]) / window;
  };
  const auto get_max_bytes = [&](int iteration) {
    return *std::max_element(&resident[iteration - window], &resident[iteration]);
  };
  const double baseline_seconds = get_mean_seconds(kill_iteration - 1);
  return Json::object(
      {{"round_20_s", get_mean_seconds(20 + window / 2)},
       {"round_899_s", baseline_seconds},
       {"round_1000_s", get_mean_seconds(iterations)},
       {"round_20_bytes", get_max_bytes(20 + window / 2)},
       {"round_899_bytes", get_max_bytes(kill_iteration - 1)},
       {"round_1000_bytes", get_max_bytes(iterations)},
       {"kill_cost_rounds", get_mean_seconds(kill_iteration - 1 + window) * window / baseline_seconds - window},
       {"ranks_lost", ctx.recovery().ranks_lost},
       {"top", top}});
}

Json measure_stall(rk::Context& ctx) {
  const auto time_job = [&](std::int64_t stalling_pid) {
    const auto work = [stalling_pid](std::int64_t i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(i == 2 && getpid() == stalling_pid ? 60'000 : 100));
      return i;
    };
    const Stopwatch watch;
    check_condition(ctx.range(0, 16, 1, 16).map(work).count() == 16, "expected a count of 16");
    return watch.get_elapsed_seconds();
  };
  const double clean = time_job(0);
  return Json::object({{"clean_s", clean}, {"delay_s", time_job(ctx.cluster().ranks.at(1).pid) - clean}});
}

/// Runs an operator on ten times the budget of all workers, and checks it against sums from a sequential loop.
Json measure_spill(rk::Context& ctx) {
  using Pair = std::pair<std::uint64_t, std::uint64_t>;
  const std::uint64_t budget_bytes = ctx.cluster().ranks.back().budget_bytes;
  const std::uint64_t count =
      10 * budget_bytes * std::max<std::size_t>(1, ctx.cluster().ranks.size() - 1) / sizeof(Pair);
  const std::uint64_t keys = count / 2;
  const auto make_pair = [keys](std::int64_t i) { return Pair(splitmix64(i) % keys, i); };
  const auto input = ctx.range(0, static_cast<std::int64_t>(count)).map(make_pair);

  const std::string name = ctx.args().at(1);
  rk::Rdd<Pair> output;
  if (name == "sort") {
    output = input.sort_by_key();
  } else if (name == "reduce") {
    output = input.reduce_by_key(std::plus<>());
  } else if (name == "group") {
    output = input.group_by_key().map(
        [](const auto& group) { return Pair(group.first, std::reduce(group.second.begin(), group.second.end())); });
  } else {
    check_condition(name == "join", "OPERATOR must be sort, reduce, group or join");
    const auto right =
        ctx.range(0, static_cast<std::int64_t>(keys)).map([](std::int64_t key) { return Pair(key, key); });
    output = input.join(right).map([](const auto& joined) { return Pair(joined.second.second, joined.second.first); });
  }
  struct Summary {
    std::uint64_t records, sum, first_key, last_key, descents;
  };
  const auto merge = [](Summary a, Summary b) {
    if (a.records == 0 || b.records == 0) return a.records == 0 ? b : a;
    return Summary{a.records + b.records, a.sum + b.sum, a.first_key, b.last_key,
                   a.descents + b.descents + (b.first_key < a.last_key ? 1 : 0)};
  };
  const auto add = [merge](Summary a, const Pair& p) {
    return merge(a, {1, splitmix64(p.first) * p.second, p.first, p.first, 0});
  };
  const Stopwatch watch;
  const Summary actual = output.aggregate(Summary{}, add, merge);
  const double seconds = watch.get_elapsed_seconds();

  std::vector<std::int64_t> peaks;
  for (const rk::RankInfo& rank : ctx.cluster().ranks) peaks.push_back(read_memory_bytes(rank.pid, "VmHWM:"));
  Summary expected{};
  std::vector<bool> seen(keys);
  for (std::uint64_t i = 0; i < count; ++i) {
    expected = add(expected, make_pair(static_cast<std::int64_t>(i)));
    seen[expected.last_key] = true;
  }
  const std::uint64_t records = name == "sort" || name == "join" ? count : std::count(seen.begin(), seen.end(), true);
  check_condition(actual.sum == expected.sum && actual.records == records && (name != "sort" || actual.descents == 0),
                  "the output differs from that of the sequential loop");
  return Json::object({{"operator", name},
                       {"seconds", seconds},
                       {"input_bytes", count * sizeof(Pair)},
                       {"spilled_bytes", ctx.metrics().spilled_bytes},
                       {"peak_bytes_by_rank", peaks},
                       {"limit_bytes", budget_bytes * 5 / 4 + (64 << 20)}});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return rekindle::run(argc, argv, [](rekindle::Context& ctx) {
    const std::map<std::string, bench::Json (*)(rekindle::Context&)> scenarios{
        {"kmeans-kill", bench::measure_kmeans_kill},
        {"pagerank-kill", bench::measure_pagerank_kill},
        {"stall", bench::measure_stall},
        {"spill", bench::measure_spill}};
    if (ctx.args().empty() || !scenarios.contains(ctx.args()[0]) ||
        ctx.args().size() != (ctx.args()[0] == "stall" ? 1 : 2)) {
      throw rekindle::InputError(
          "usage: rekindle-bench-promises kmeans-kill DATA_DIR | pagerank-kill DATA_DIR | stall | spill OPERATOR");
    }
    ctx.declare_pure();
    std::cout << scenarios.at(ctx.args()[0])(ctx).dump() << '\n';
  });
}
