// Long lineages and many tasks, for tests/cli/test_api.py. Usage: test-lineage SCENARIO SIZE
#include <rekindle/parse_number.hpp>
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

namespace {

using Int = std::int64_t;

void run_scenario(rk::Context& ctx) {
  const std::string& scenario = ctx.args().at(0);
  const Int size = rk::parse_number<Int>(ctx.args().at(1)).value();
  const auto increment = [](Int i) { return i + 1; };
  const auto original = ctx.parallelize<Int>({1});
  auto current = original;

  if (scenario == "tasks") {
    std::cout << ctx.range(0, 0, 1, size).count() << ' ' << ctx.metrics().tasks << '\n';
  } else if (scenario == "maps") {
    for (Int i = 0; i < size; ++i) current = current.map(increment);
    std::cout << current.first() << '\n';
    current = original;
    std::cout << current.first() << '\n';
  } else {
    for (Int iteration = 0; iteration < size; ++iteration) {
      const auto previous = current;
      current = scenario == "cache" ? previous.map(increment).cache() : previous.union_with(original);
      if (scenario == "distinct") current = current.distinct();
      std::cout << (scenario == "cache" ? current.first() : static_cast<Int>(current.count())) << '\n';
      previous.unpersist();
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return rk::run(argc, argv, run_scenario); }
