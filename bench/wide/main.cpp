// rekindle-bench-wide RECORDS [PATTERN [--no-loops]]: times the cases whose names match a regular expression. Each line
// gives a name, Rekindle's milliseconds and the loop's. bench/survey.py runs it in every setting and ranks the lines.
#include <fmt/format.h>

#include <regex>
#include <rekindle/parse_number.hpp>

#include "timing.hpp"
#include "wide/survey.hpp"

namespace bench::wide {
namespace {

/// The best time in milliseconds, and the result. Only quick work runs more than twice; a single run would
/// compare a cold start at one size with a warm one at another.
std::pair<double, double> measure_best_time(const Work& work) {
  std::pair best{1e9, 0.0};
  const Stopwatch total;
  for (int run = 0; run < 2 || (run < 5 && total.get_elapsed_seconds() < 0.12); ++run) {
    const Stopwatch watch;
    best.second = work();
    best.first = std::min(best.first, 1e3 * watch.get_elapsed_seconds());
  }
  return best;
}

/// A small budget rejects some groupings. Any other error ends the survey.
std::optional<std::pair<double, double>> measure_unless_rejected(const std::string& name, const Work& work) try {
  return measure_best_time(work);
} catch (const rk::Error& error) {
  if (!rk::contains(error.what(), "a quarter of the memory budget")) throw;
  fmt::print("{:<56} rejected: {}\n", name, error.what());
  return std::nullopt;
}

}  // namespace

void Survey::compare(const std::vector<Case>& cases, const Work& loop) {
  std::optional<std::pair<double, double>> loop_timing;
  for (const auto& [operation, run_rekindle] : cases) {
    const std::string name = operation + label;
    if (!is_selected_(name)) continue;
    for (auto& prepare : setups_) std::exchange(prepare, [] {})();
    const auto timed = measure_unless_rejected(name, run_rekindle);
    if (ctx.recovery().ranks_lost > 0)
      throw rk::Error("a rank was lost during " + name + ", which invalidates the timings");
    if (!timed) continue;
    const auto [milliseconds, actual] = *timed;
    if (with_loops && !loop_timing) loop_timing = measure_best_time(loop);
    if (loop_timing && std::abs(actual - loop_timing->second) > 1e-9 * std::abs(loop_timing->second))
      throw rk::Error(fmt::format("{} returned {}, expected {}", name, actual, loop_timing->second));
    fmt::print("{:<56} {:>12.4f}{}\n", name, milliseconds,
               loop_timing ? fmt::format(" {:>12.4f}", loop_timing->first) : "");
    std::fflush(stdout);
  }
}

Input<Int> make_random_numbers(Survey& survey) {
  const auto draw = [limit = survey.record_count](Int i) { return static_cast<Int>(splitmix64(i) % limit); };
  return {survey, survey.ctx.range(0, survey.record_count).map(draw)};
}

}  // namespace bench::wide

int main(int argc, char** argv) {
  return rekindle::run(argc, argv, [](rekindle::Context& ctx) {
    using namespace bench::wide;
    const Int record_count = ctx.args().empty() ? 0 : rk::parse_number<Int>(ctx.args()[0]).value_or(0);
    if (record_count < 100)
      throw rk::InputError("usage: rekindle-bench-wide RECORDS [PATTERN [--no-loops]], with at least 100 records");
    const std::regex pattern(ctx.args().size() > 1 ? ctx.args()[1] : "");
    const auto is_selected = [&](const std::string& name) { return std::regex_search(name, pattern); };
    Survey survey(ctx, record_count, is_selected, ctx.args().back() != "--no-loops");
    for (const auto part : {survey_transformations, survey_actions, survey_state, survey_files, survey_combining,
                            survey_grouping, survey_joining, survey_ordering})
      part(survey);
  });
}
