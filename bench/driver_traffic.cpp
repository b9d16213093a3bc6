// rekindle-bench-traffic PARTITIONS ITERATIONS: the loop that `test-simulation scale` models, for comparing the
// driver's messages. `--log-level debug` prints their counts.
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;
using Pair = std::pair<std::int64_t, std::int64_t>;

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    constexpr std::int64_t records_per_partition = 32;
    const std::int64_t partition_count = std::stol(ctx.args().at(0));
    const auto links = ctx.range(0, records_per_partition * partition_count, 1, partition_count).cache();
    const auto join = [](rk::Records<std::int64_t>& targets, rk::Records<Pair>&, rk::Emit<Pair>& emit) {
      for (const std::int64_t target : targets) emit(target, target);
    };
    auto state = links.map([](std::int64_t target) { return Pair(target, target); });
    for (std::int64_t remaining = std::stol(ctx.args().at(1)); remaining > 0; --remaining) {
      state = links.zip_partitions<Pair>(state, join).partition_by(partition_count).cache();
      state.count();
    }
  });
}
