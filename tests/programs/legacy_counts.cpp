// A loop over sources with default partition counts: legacy_counts INPUT_DIRECTORY. Rekindle 0.2 wrote
// tests/stored/checkpoints-1-counts with this program, so it must keep its state type, sources and arguments.
// It exits with status 3 in the iteration that the variable STOP_ITERATION names.
#include <cstdlib>
#include <iostream>
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

struct CountsState {
  rk::Rdd<std::int64_t> totals;
  int iteration = 0;
};

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    ctx.set_checkpoint_version("legacy counts 1");
    const std::string directory = ctx.args().at(0);
    const auto weights = ctx.parallelize(std::vector<std::int64_t>(100, 2));
    const std::vector<std::size_t> source_counts{
        ctx.text_file(directory + "/large").get_num_partitions(),
        ctx.text_file(directory + "/small-*").get_num_partitions(),
        ctx.whole_text_files(directory + "/small-*").get_num_partitions(),
        ctx.binary_records(directory + "/large", 2).get_num_partitions(),
        ctx.range(0, 100, 1, 100).cartesian(ctx.range(0, 100, 1, 100)).get_num_partitions(),
        rk::default_partitions(ctx.args().size() * 32'000'000)};
    const char* const stop_text = std::getenv("STOP_ITERATION");
    const int stop_iteration = stop_text != nullptr ? std::stoi(stop_text) : -1;

    const CountsState last = ctx.iterate("counts", CountsState{ctx.range(0, 100)}, [&](CountsState& state) {
      if (state.iteration == stop_iteration) throw rk::Exit{3};
      const auto add = [](std::pair<std::int64_t, std::int64_t> terms) { return terms.first + terms.second; };
      state.totals = state.totals.zip(weights).map(add).zip(ctx.range(0, 100)).map(add);
      return ++state.iteration < 6;
    });
    std::cout << ctx.recovery().resumed_from_round << ' ' << last.totals.sum() << ' '
              << last.totals.get_num_partitions();
    for (const std::size_t count : source_counts) std::cout << ' ' << count;
    std::cout << '\n';
  });
}
