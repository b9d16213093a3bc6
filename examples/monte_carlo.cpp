// Monte Carlo with reproducible random streams. Each task's numbers depend only on the seed and the task's number, so
// the estimate has the same bits on any number of ranks, and when a lost task is run again.
#include <iomanip>
#include <iostream>
#include <rekindle/parse_number.hpp>
#include <rekindle/random.hpp>
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

constexpr const char* usage = R"(Usage: example-monte-carlo ITERATIONS SEED
Estimates pi as the integral of 4 / (1 + x^2) from 0 to 1,
with about 4 million samples in each iteration.

Example: mpirun -n 4 example-monte-carlo 20 1
)";

constexpr std::int64_t streams_per_iteration = 64;
constexpr int samples_per_stream = 1 << 16;

struct Sums {
  double count = 0;
  double values = 0;
  double squares = 0;

  Sums operator+(const Sums& other) const {
    return {count + other.count, values + other.values, squares + other.squares};
  }
  double get_mean() const { return values / count; }
  double get_standard_error() const { return std::sqrt((squares / count - get_mean() * get_mean()) / (count - 1)); }
};

void estimate_pi(rk::Context& ctx) {
  const auto& args = ctx.args();
  if (args.size() == 1 && args[0] == "--help") {
    std::cout << usage;
    return;
  }
  if (args.size() != 2) throw rk::InputError(usage);
  const std::int64_t max_iterations = rk::parse_number<std::int64_t>(args[0]).value_or(0);
  if (max_iterations < 1) throw rk::InputError("ITERATIONS must be a positive integer, not '" + args[0] + "'");
  const auto seed = rk::parse_number<std::uint64_t>(args[1]);
  if (!seed) throw rk::InputError("SEED must be an unsigned 64-bit integer, not '" + args[1] + "'");

  const auto sample = [seed = *seed](std::int64_t stream) {
    rk::Random random(seed, stream);
    Sums sums;
    for (int i = 0; i < samples_per_stream; ++i) {
      const double x = random.uniform();
      const double value = 4 / (1 + x * x);
      sums = sums + Sums{1, value, value * value};
    }
    return sums;
  };

  struct State {
    std::int64_t iteration = 0;
    Sums sums;
  };
  const State last = ctx.iterate("monte-carlo", State{}, [&](State& state) {
    const std::int64_t first = state.iteration++ * streams_per_iteration;
    state.sums =
        state.sums + ctx.range(first, first + streams_per_iteration, 1, 16).map(sample).reduce(std::plus<Sums>());
    if (!ctx.quiet())
      std::cerr << "iteration " << state.iteration << ": standard error " << state.sums.get_standard_error() << '\n';
    return state.iteration < max_iterations;
  });
  std::cout << std::setprecision(17) << "estimate: " << last.sums.get_mean() << '\n'
            << "standard error: " << last.sums.get_standard_error() << '\n';
}

int main(int argc, char** argv) { return rk::run(argc, argv, estimate_pi); }
