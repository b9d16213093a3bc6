// Programs for the tests of checkpoints and of rekindle-run. The first argument names one.
// Environment variables, which unlike arguments are not part of a checkpoint's identity, inject faults.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <rekindle/hdf5.hpp>
#include <rekindle/rekindle.hpp>
#include <thread>

namespace rk = rekindle;

namespace {

using Cell = std::pair<std::int64_t, double>;
constexpr std::int64_t cell_count = 60;

std::int64_t get_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoll(value) : -1;
}

/// True only in the first attempt of a job.
bool is_first_attempt() { return std::filesystem::create_directory("attempted"); }

struct ByThirds {
  std::size_t partitions() const { return 3; }
  std::size_t operator()(std::int64_t key) const { return static_cast<std::size_t>(key % 3); }
};

struct Diffusion {
  std::int64_t iteration = 0;
  rk::Rdd<Cell> weights;
  rk::Rdd<Cell> cells;
  std::optional<rk::Rdd<std::string>> labels;
  std::vector<double> totals;
};

rk::Rdd<Cell> partition_cells(const rk::Rdd<Cell>& cells, const std::string& kind) {
  if (kind == "range") return cells.sort_by_key(true, 6);
  return cells.reduce_by_key(
      std::plus<>{}, kind == "hash" ? rk::Partitioner<std::int64_t>(5) : rk::Partitioner<std::int64_t>(ByThirds{}));
}

/// loop FILE ITERATIONS hash|custom|range: prints all cells, in partition order.
void run_loop(rk::Context& ctx) {
  const auto parse_cell = [](rk::Text line) { return Cell{std::stoll(line), 1 / (std::stod(line) + 1)}; };
  const auto move_cell = [](const auto& joined) {
    return Cell{(joined.first * 7 + 1) % cell_count, joined.second.first * 0.9 + joined.second.second};
  };
  const auto add_value = [](double sum, const Cell& cell) { return sum + cell.second; };
  const Diffusion start{0, partition_cells(ctx.text_file(ctx.args().at(1), 4).map(parse_cell), "hash").cache()};
  const Diffusion end = ctx.iterate("diffusion", start, [&](Diffusion& state) {
    const auto joined = (state.iteration == 0 ? state.weights : state.cells).join(state.weights);
    state.cells = partition_cells(joined.map(move_cell), ctx.args().at(3)).cache();
    state.labels = state.cells.map([](const Cell& cell) { return "cell " + std::to_string(cell.first); });
    state.totals.push_back(joined.map(move_cell).aggregate(0.0, add_value, std::plus<>{}));
    if (++state.iteration == get_variable("SIGNAL_IN_ITERATION")) std::raise(static_cast<int>(get_variable("SIGNAL")));
    return state.iteration < std::stoll(ctx.args().at(2));
  });
  std::cout << std::hexfloat;
  for (const auto& [key, value] : end.cells.collect()) std::cout << key << ' ' << value << '\n';
  for (const std::string& label : end.labels->collect()) std::cout << label << '\n';
  for (const double total : end.totals) std::cout << "total " << total << '\n';
  std::cerr << "resumed_from_round " << ctx.recovery().resumed_from_round << '\n';
}

/// Two loops of one name, each with a loop inside. Each iteration prints its count.
void run_loops(rk::Context& ctx) {
  int total = 0;
  for (const int last : {3, 7}) {
    total = ctx.iterate("../count", total, [&](int& count) {
      count = ctx.iterate("inner", count, [](int& inner) {
        ++inner;
        return false;
      });
      std::cout << count << ' ';
      if (count == get_variable("SIGNAL_IN_ITERATION")) std::raise(SIGUSR1);
      return count < last;
    });
  }
}

void print_numbers(const rk::Rdd<std::int64_t>& numbers) {
  for (const std::int64_t number : numbers.collect()) std::cout << number << ' ';
  std::cout << '\n';
}

/// rdd before|after: checkpoints ten random numbers before or after the first action.
/// Generating a number appends a byte to the file "evaluations".
void run_rdd(rk::Context& ctx) {
  const auto numbers = ctx.range(0, 10, 1, 3).map([](std::int64_t) {
    std::ofstream("evaluations", std::ios::app) << 'x';
    return static_cast<std::int64_t>(std::random_device()());
  });
  if (ctx.args().at(1) == "after") numbers.count();
  std::cout << numbers.is_checkpointed() << '\n';
  numbers.checkpoint();
  print_numbers(numbers);
  print_numbers(numbers);
  std::cout << numbers.is_checkpointed() << '\n' << numbers.to_debug_string();
}

/// Checkpoints in each iteration of a plain loop, as Spark programs do.
void run_chain(rk::Context& ctx) {
  auto numbers = ctx.parallelize(std::vector<std::int64_t>{0, 100, get_variable("THIRD")}, 4);
  for (int iteration = 1; iteration <= 20; ++iteration) {
    if (iteration == get_variable("SIGNAL_IN_ITERATION")) std::raise(SIGUSR1);
    numbers = numbers.map([](std::int64_t number) { return number + 1; }).checkpoint();
  }
  print_numbers(numbers);
  std::cerr << "jobs " << ctx.metrics().jobs << '\n';
}

/// Saves in two formats and reads that back, all before a loop.
void run_reread(rk::Context& ctx) {
  const auto numbers = ctx.range(0, 10, 1, 2);
  numbers.save_as_text_file("out");
  rk::save_as_hdf5(numbers, "out.h5:/numbers");
  const auto lines = ctx.text_file("out");
  std::cout << ctx.iterate("count", std::int64_t{0},
                           [&](std::int64_t& count) { return (count += lines.count()) < 30; });
}

/// save during|after: copies standard input to its output, saves to "out", and kills the first driver then.
void run_save(rk::Context& ctx) {
  const bool kills_driver = is_first_attempt();
  const pid_t driver_pid = kills_driver && ctx.args().at(1) == "during" ? getpid() : 0;
  std::cout << std::string(std::istreambuf_iterator<char>(std::cin), {}) << std::flush;
  const auto kill_driver = [driver_pid](std::int64_t number) {
    if (driver_pid != 0 && number == 9) kill(driver_pid, SIGKILL);
    return number;
  };
  ctx.range(0, 10, 1, 2).map(kill_driver).save_as_text_file("out");
  std::cout << "saved\n" << std::flush;
  if (!kills_driver) return;
  if (get_variable("EDIT_OUTPUT") == 1) std::ofstream("out/notes") << "mine";
  std::this_thread::sleep_for(std::chrono::milliseconds(200));  // lets mpirun forward the output
  std::raise(SIGKILL);
}

/// Runs jobs until the file "go" exists.
void run_until_file_exists(rk::Context& ctx) {
  while (!std::filesystem::exists("go")) {
    ctx.range(0, 4).count();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  std::cout << "done\n";
}

/// A mock of `rekindle shell`: echoes a line of the terminal, then waits for Ctrl-C.
void run_shell(rk::Context& ctx) {
  static volatile std::sig_atomic_t is_interrupted = 0;
  std::signal(SIGINT, [](int) { is_interrupted = 1; });
  std::string line;
  std::getline(std::ifstream(std::getenv("REKINDLE_TTY")), line);
  std::cout << "read " << line << '\n' << std::flush;
  while (is_interrupted == 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  std::cout << "counted " << ctx.range(0, 4).count() << ", lost " << ctx.recovery().ranks_lost << '\n';
}

void run_exit(rk::Context& ctx) {
  const std::string mode = ctx.args().at(1);
  std::cout << "partial\n";
  if (mode == "error") throw std::runtime_error("exception in the driver function");
  if (mode == "input") ctx.text_file("absent.txt");
  if (mode == "call") std::exit(7);
  if (mode == "task") ctx.range(0, 1).map([](std::int64_t) -> int { std::exit(0); }).collect();
  throw rk::Exit{std::stoi(mode)};
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(rk::Context&)> programs{{"reread", run_reread},
                                                               {"loop", run_loop},
                                                               {"loops", run_loops},
                                                               {"rdd", run_rdd},
                                                               {"chain", run_chain},
                                                               {"save", run_save},
                                                               {"wait", run_until_file_exists},
                                                               {"shell", run_shell},
                                                               {"exit", run_exit}};
  return rk::run(argc, argv, [&](rk::Context& ctx) {
    if (get_variable("VERSION") > 0) ctx.set_checkpoint_version(std::to_string(get_variable("VERSION")));
    programs.at(ctx.args().at(0))(ctx);
  });
}
