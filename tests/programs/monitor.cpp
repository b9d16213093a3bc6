// Scenarios for the tests of progress output and reports. The first argument selects one.
#include <rekindle/rekindle.hpp>
#include <thread>

namespace rk = rekindle;
using Numbers = rk::Rdd<std::int64_t>;

namespace {

/// Sleeps for `delay_ms` per number, and five times as long for `slow_number`. Throws `message` for `failing_number`.
Numbers map_with_delay(const Numbers& numbers, int delay_ms, int slow_number = -1, int failing_number = -1,
                       const std::string& message = "") {
  const auto step = [=](std::int64_t number, const std::string& text) {
    std::this_thread::sleep_for(std::chrono::milliseconds(number == slow_number ? 5 * delay_ms : delay_ms));
    if (number == failing_number) throw rk::Error(text);
    return number;
  };
  return numbers.map(step, message);  // site: map
}

void run_scenario(rk::Context& ctx) {
  const std::string& scenario = ctx.args().at(0);
  const Numbers numbers = ctx.range(0, 8, 1, 8);  // site: range
  if (scenario == "slow") {
    const Numbers slow = map_with_delay(numbers, std::stoi(ctx.args().at(1))).set_name(ctx.args().at(2)).cache();
    std::cout << slow.count() << '\n';
  } else if (scenario == "skew") {
    map_with_delay(numbers, 50, 3).count();  // site: skew
  } else if (scenario == "fail") {
    map_with_delay(numbers, 0, -1, 5, ctx.args().at(1)).set_name(ctx.args().at(1)).count();
  } else if (scenario == "memory") {
    const Numbers cached = ctx.range(0, 1 << 20, 1, 8).cache();  // site: cached
    cached.count();                                              // site: first
    cached.repartition(4).count();                               // site: shuffle
  } else if (scenario == "iterations") {
    Numbers state = ctx.range(0, 2, 1, 2);
    for (int iteration = 0; iteration < std::stoi(ctx.args().at(1)); ++iteration) {
      state = map_with_delay(state, 0).repartition(2).set_name("iteration " + std::to_string(iteration)).cache();
      state.count();  // site: iteration
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return rk::run(argc, argv, run_scenario); }
