// Jobs for tests/cli/test_resilience.py. Usage: test-resilience SCENARIO DIRECTORY [ARGS]
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <map>
#include <rekindle/rekindle.hpp>
#include <thread>

namespace rk = rekindle;

namespace {

using Int = std::int64_t;
using Pair = std::pair<Int, double>;

/// Returns true only for the first caller on any rank.
bool try_create_marker(const std::string& path) {
  const int file = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600);
  return file >= 0 && close(file) == 0;
}

void log_task(const std::string& directory) {
  std::ofstream(directory + "/tasks", std::ios::app)
      << std::to_string(rk::this_partition()) + ' ' + std::to_string(getpid()) + '\n';
}

void crash_task(const std::string& mode) {
  if (mode == "exit") std::exit(0);
  if (mode == "_exit") _exit(1);
  if (mode == "abort") std::abort();
  if (mode == "throw") throw std::runtime_error("injected exception");
  std::raise(mode == "segfault" ? SIGSEGV : SIGKILL);
}

/// `fault` is what the task of partition 2 does on its first record: "stall", "slow", "nondeterminism", or a mode of
/// `crash_task`. With the suffix "-once", it affects only the first attempt.
rk::Rdd<Pair> make_pairs(rk::Context& ctx, const std::string& fault) {
  const auto make_record = [](Int i, const std::string& directory, const std::string& fault) {
    if (i % 10000 == 0) log_task(directory);
    const std::string mode = fault.substr(0, i == 20000 ? fault.find('-') : 0);
    if (mode == "nondeterminism") return Pair(0, getpid());
    if (!mode.empty() && (mode == fault || try_create_marker(directory + "/fault"))) {
      if (mode == "stall" || mode == "slow") {
        std::this_thread::sleep_for(std::chrono::seconds(mode == "stall" ? 600 : 3));
      } else {
        crash_task(mode);
      }
    }
    return Pair(i * 7919 % 1000, 1 / static_cast<double>(i + 1));
  };
  return ctx.range(0, 80000, 1, 8).map(make_record, ctx.args().at(1), fault);
}

void print_sum(const rk::Rdd<Pair>& pairs) {
  // Weighting by position makes the sum depend on the order of records.
  const auto add = [](double total, const Pair& pair) {
    return total * 0.999 + pair.second * static_cast<double>(pair.first + 1);
  };
  std::cout << std::hexfloat << pairs.aggregate(0.0, add, std::plus<>()) << '\n';
}

/// Exercises a source, a cache, a broadcast, shuffles, a join, a loop with replicas, a collect and a save.
void run_mixed(rk::Context& ctx, const std::string& fault) {
  const auto links = make_pairs(ctx, fault).reduce_by_key(std::plus<>()).cache();
  const auto damping = ctx.broadcast(std::vector<double>(50000, 0.85));
  const auto compute_contribution = [](const std::pair<Int, std::pair<double, double>>& joined, const auto& damping) {
    return Pair(joined.first * 3 % 1000, joined.second.first + joined.second.second * damping->back());
  };
  auto state = links;
  for (int iteration = 0; iteration < 12; ++iteration) {
    state = links.join(state).map(compute_contribution, damping).reduce_by_key(std::plus<>()).cache();
    if (iteration % 2 == 0) print_sum(state);
  }
  const auto sorted = state.sort_by_key();
  for (const Pair& pair : sorted.collect()) std::cout << pair.first << ' ' << pair.second << '\n';
  sorted.save_as_text_file(ctx.args().at(1) + "/out");
}

void kill_rank_and_wait(rk::Context& ctx, int rank) {
  const auto lost_count = ctx.recovery().ranks_lost;
  kill(static_cast<pid_t>(ctx.cluster().ranks.at(rank).pid), SIGKILL);
  while (ctx.recovery().ranks_lost == lost_count) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void run_cached(rk::Context& ctx, const std::string& fault) {
  const auto pairs = make_pairs(ctx, fault).cache();
  print_sum(pairs);
  kill_rank_and_wait(ctx, 2);
  kill_rank_and_wait(ctx, 4);
  print_sum(pairs);
}

void run_replicated(rk::Context& ctx, const std::string&) {
  const auto pairs = make_pairs(ctx, "").persist(rk::StorageLevel::replicated);
  print_sum(pairs);
  for (const int rank : {1, 2}) {
    kill_rank_and_wait(ctx, rank);
    print_sum(pairs);
  }
}

/// Kills the ranks in `killed_ranks`, one digit each, after iteration 150 of 200.
void run_long_loop(rk::Context& ctx, const std::string& killed_ranks) {
  auto state = make_pairs(ctx, "").reduce_by_key(std::plus<>());
  for (int iteration = 0; iteration < 200; ++iteration) {
    state = state.map([](const Pair& p) { return Pair(p.first * 3 % 1000, p.second * 1.01); })
                .reduce_by_key(std::plus<>())
                .cache();
    state.count();
    for (const char rank : iteration == 150 ? killed_ranks : "") kill_rank_and_wait(ctx, rank - '0');
  }
  print_sum(state);
}

void run_single_job(rk::Context& ctx, const std::string& fault) { print_sum(make_pairs(ctx, fault)); }

void run_job_after_failure(rk::Context& ctx, const std::string& fault) {
  try {
    make_pairs(ctx, fault).reduce_by_key(std::plus<>()).count();
  } catch (const rk::Error& error) {
    std::cout << error.what() << '\n';
  }
  std::cout << make_pairs(ctx, "").reduce_by_key(std::plus<>()).count() << '\n';
}

/// Counts the bad lines of DIRECTORY/lines through eviction and a kill.
void count_bad_lines(rk::Context& ctx, const std::string&) {
  const auto bad_line_count = ctx.accumulator<Int>();
  const auto is_valid = [](rk::Text line, const auto& counter, const std::string& directory) {
    if (line != "bad") return true;
    counter += 1;
    log_task(directory);
    return false;
  };
  const auto valid_lines =
      ctx.text_file(ctx.args().at(1) + "/lines", 6).filter(is_valid, bad_line_count, ctx.args().at(1)).cache();
  valid_lines.count();
  valid_lines.count();
  kill_rank_and_wait(ctx, 1);
  std::cout << valid_lines.count() << ' ' << bad_line_count.value() << '\n';
}

/// Positions, indices and samples behind two shuffles.
void run_positions(rk::Context& ctx, const std::string&) {
  const auto shuffle = [](const rk::Rdd<Int>& values, Int partition_count) {
    return values.map([](Int i) { return std::pair(i % 101, i); }).partition_by(partition_count).values();
  };
  const auto shuffled = shuffle(shuffle(ctx.range(0, 100000), 5).repartition(7), 6);
  shuffled.zip_with_index().save_as_text_file(ctx.args().at(1) + "/out");
  for (const Int value : shuffled.sample(false, 0.01, 5).collect()) std::cout << value << '\n';
}

/// A ring of 24 partitions that exchange halos, with sums that are too large for the driver to merge.
void run_halos(rk::Context& ctx, const std::string&) {
  constexpr Int partition_count = 24;
  struct ByIndex {
    std::size_t partitions() const { return partition_count; }
    std::size_t operator()(Int index) const { return index; }
  };
  const auto send_halos = [](const Pair& cell, rk::Emit<Pair>& emit) {
    for (const Int offset : {Int{1}, partition_count - 1})
      emit((cell.first + offset) % partition_count, cell.second * 0.51);
  };
  auto cells = ctx.range(0, partition_count, 1, partition_count).map([](Int i) {
    return Pair(i, 1.0 / static_cast<double>(i + 1));
  });
  for (int iteration = 0; iteration < 8; ++iteration) {
    cells = cells.flat_map<Pair>(send_halos).reduce_by_key(std::plus<>(), ByIndex{}).cache();
    const auto add = [](rk::Row& sums, const Pair& cell) { sums.back() += cell.second; };
    const auto merge = [](rk::Row& sums, const rk::Row& other) { sums.back() += other.back(); };
    std::cout << std::hexfloat << cells.aggregate(rk::Row(iteration % 4 == 3 ? 50000 : 1), add, merge).back() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    const std::map<std::string, void (*)(rk::Context&, const std::string&)> scenarios{
        {"mixed", run_mixed},           {"cached", run_cached},         {"replicated", run_replicated},
        {"long-loop", run_long_loop},   {"single-job", run_single_job}, {"job-after-failure", run_job_after_failure},
        {"bad-lines", count_bad_lines}, {"positions", run_positions},   {"halos", run_halos}};
    scenarios.at(ctx.args().at(0))(ctx, ctx.args().size() > 2 ? ctx.args()[2] : "");
    const rk::Recovery recovery = ctx.recovery();
    // One write, so that it is not interleaved with other ranks' output.
    std::cerr << "lost=" + std::to_string(recovery.ranks_lost) + " spares=" + std::to_string(recovery.spares_used) +
                     " rebuilt=" + std::to_string(recovery.partitions_rebuilt) + '\n';
  });
}
