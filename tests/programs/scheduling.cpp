// Jobs for tests/cli/test_scheduling.py. Usage: test-scheduling SCENARIO LOG_FILE VARIANT
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <map>
#include <rekindle/rekindle.hpp>
#include <thread>

namespace rk = rekindle;

namespace {

using Int = std::int64_t;
using Numbers = rk::Rdd<Int>;
using namespace std::chrono_literals;

void append_line(const std::string& path, const std::string& line) {
  std::ofstream(path, std::ios::app) << line + '\n';
}

int count_lines(const std::string& path, const std::string& expected) {
  std::ifstream file(path);
  int count = 0;
  for (std::string line; std::getline(file, line);) count += line == expected ? 1 : 0;
  return count;
}

void wait_for_line(const std::string& path, const std::string& line) {
  while (count_lines(path, line) == 0) std::this_thread::sleep_for(5ms);
}

void kill_first_worker(rk::Context& ctx) {
  kill(static_cast<pid_t>(ctx.cluster().ranks.at(1).pid), SIGKILL);
  while (ctx.recovery().ranks_lost == 0) std::this_thread::sleep_for(1ms);
}

/// On two workers, partition 3 waits behind partition 2, which does not end until another worker has stolen it.
/// Partition 2 then keeps running for longer than the speculation threshold.
void run_slow_task(rk::Context& ctx, const std::string& log_path, const std::string& variant) {
  const auto run_model = [](Int i, const std::string& path, bool waits_for_speculation) {
    const bool is_slow = i == 2 && count_lines(path, "start 2") == 0;
    append_line(path, "start " + std::to_string(i));
    if (is_slow) {
      wait_for_line(path, waits_for_speculation ? "end 2" : "end 3");
      if (!waits_for_speculation) std::this_thread::sleep_for(2500ms);
    }
    append_line(path, "end " + std::to_string(i));
    return i;
  };
  if (variant == "context" || variant == "foreach") ctx.declare_pure();
  const Numbers input = ctx.range(0, 4, 1, 4).cache();  // the slow worker has the only copy of its inputs
  if (variant == "foreach") {
    input.foreach (run_model, log_path, false);
    return;
  }
  const Numbers output = input.map(run_model, log_path, variant != "default");
  if (variant == "operator") output.declare_pure();
  std::cout << output.sum() << '\n';
}

/// The first job ends, by an exception or by cancellation, while partition 1 is running. The second uses new RDDs.
void retry_job(rk::Context& ctx, const std::string& log_path, const std::string& variant) {
  const auto run_model = [](Int i, const std::string& path, bool is_first_job, bool throws) {
    if (i == 1) {
      append_line(path, "start");
      if (is_first_job) wait_for_line(path, "job ended");
      if (is_first_job) std::this_thread::sleep_for(1s);
      append_line(path, "end");
    } else if (throws) {
      wait_for_line(path, "start");
      throw std::runtime_error("the model failed");
    }
    return i;
  };
  try {
    const std::jthread canceller([&] {
      wait_for_line(log_path, "start");
      if (variant == "cancel") rk::Context::cancel();
    });
    ctx.range(0, 2, 1, 2).map(run_model, log_path, true, variant == "throw").sum();
  } catch (const std::exception&) {
    ctx.range(0, 2, 1, 2).map([](Int i) { return i; }).count();  // other code does not wait
    append_line(log_path, "job ended");
  }
  std::cout << ctx.range(0, 2, 1, 2).map(run_model, log_path, false, false).sum() << '\n';
}

Numbers add_pairwise(const Numbers& left, const Numbers& right) {
  return left.zip(right).map([](const std::pair<Int, Int>& pair) { return pair.first + pair.second; });
}

/// Doubles 4 records in each of 11 iterations that read their input twice, kills a worker, and sums them.
/// The log gets the iteration for each evaluation of a record.
void run_diamond_loop(rk::Context& ctx, const std::string& log_path, const std::string& variant) {
  const auto log_evaluation = [](Int value, const std::string& path, int iteration) {
    append_line(path, std::to_string(iteration));
    return value;
  };
  Numbers state = ctx.range(1, 5, 1, 4);
  for (int iteration = 0; iteration < 11; ++iteration) {
    const Numbers previous = state;
    const Numbers branch = variant == "shuffle" ? previous.repartition(4) : previous;
    state = add_pairwise(previous, branch).map(log_evaluation, log_path, iteration);
    if (variant == "never-persisted") continue;
    state.cache().count();
    if (variant != "dropped-handles") previous.unpersist();
  }
  state.count();
  kill_first_worker(ctx);
  append_line(log_path, "killed");
  std::cout << state.sum() << '\n';
}

void read_pipe_twice(rk::Context& ctx, const std::string& log_path, const std::string&) {
  const auto lines = ctx.range(0, 1, 1, 1).pipe("echo start >> \"$LOG\"; cat", {{"LOG", log_path}});
  std::cout << lines.union_with(lines).count() << '\n';
}

Int get_resident_megabytes(Int pid) {
  Int total_pages = 0;
  Int resident_pages = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/statm") >> total_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE) >> 20;
}

/// Adds 1 to 4 records in each of 200 iterations, each of which puts 1 MB into the lineage. Prints how many megabytes
/// each rank has grown by, then kills a worker and prints the sum.
void run_growing_loop(rk::Context& ctx, const std::string&, const std::string& variant) {
  using Ones = std::vector<Int>;
  const Ones ones(1 << 17, 1);
  const Numbers base = ctx.range(0, 4, 1, 4).cache();
  const auto make_increments = [&] {
    if (variant == "parallelize") {
      return ctx.parallelize(std::vector<Ones>(4, Ones(ones.size() / 4, 1)), 4).map([](rk::Span<Int> row) {
        return row[0];
      });
    }
    if (variant == "broadcast") return base.map([](Int, const auto& row) { return row->at(0); }, ctx.broadcast(ones));
    return base.map([](Int, const Ones& row) { return row[0]; }, ones);
  };
  Numbers state = base;
  std::vector<Int> initial_megabytes;
  for (int iteration = 0; iteration < 200; ++iteration) {
    state = add_pairwise(state, make_increments());
    state.persist(variant == "replicated" ? rk::StorageLevel::replicated : rk::StorageLevel::memory).count();
    if (iteration != 0) continue;
    for (const rk::RankInfo& rank : ctx.cluster().ranks) initial_megabytes.push_back(get_resident_megabytes(rank.pid));
  }
  for (std::size_t rank = 0; rank < initial_megabytes.size(); ++rank)
    std::cout << get_resident_megabytes(ctx.cluster().ranks[rank].pid) - initial_megabytes[rank] << ' ';
  kill_first_worker(ctx);
  std::cout << state.sum() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    const std::map<std::string, void (*)(rk::Context&, const std::string&, const std::string&)> scenarios{
        {"slow-task", run_slow_task},
        {"retry", retry_job},
        {"diamond-loop", run_diamond_loop},
        {"pipe-twice", read_pipe_twice},
        {"growing-loop", run_growing_loop}};
    scenarios.at(ctx.args().at(0))(ctx, ctx.args().at(1), ctx.args().at(2));
  });
}
