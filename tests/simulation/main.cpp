// test-simulation schedules N [FIRST_SEED]                checks the scheduler under N seeded schedules of failures
// test-simulation scale PARTITIONS MICROSECONDS RANKS...  models a loop whose partitions take that long in each stage
#include <cstdio>
#include <rekindle/parse_number.hpp>

#include "simulation/scenarios.hpp"

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  std::vector<int> numbers;
  for (int i = 2; i < argc; ++i) numbers.push_back(rekindle::parse_number<int>(argv[i]).value_or(0));
  const bool are_positive = std::ranges::all_of(numbers, [](int number) { return number > 0; });
  if (mode == "schedules" && are_positive && (numbers.size() == 1 || numbers.size() == 2))
    return rekindle::simulation::check_schedules(numbers.size() == 2 ? numbers[1] : 0, numbers[0]);
  if (mode == "scale" && are_positive && numbers.size() > 2 &&
      !std::ranges::contains(std::span(numbers).subspan(2), 1)) {
    rekindle::simulation::report_scale(numbers[0], 1e-6 * numbers[1], std::span(numbers).subspan(2));
    return 0;
  }
  std::fputs("usage: test-simulation schedules N [FIRST_SEED] | scale PARTITIONS MICROSECONDS RANKS...\n", stderr);
  return 2;
}
