// Log mining: read the logs once, keep their errors in memory, and run several queries on them.
#include <iostream>
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

constexpr const char* usage = R"(Usage: example-log-mining LOGS [WORD...]
Counts the lines that contain ERROR, those of them that contain each WORD, and those of each hour.
A line's hour is its first 13 characters, as in "2024-03-01 17".

Example: mpirun -n 4 example-log-mining 'logs/*.log' HDFS timeout
)";

void mine_logs(rk::Context& ctx) {
  if (ctx.args().empty()) throw rk::InputError(usage);
  if (ctx.args()[0] == "--help") {
    std::cout << usage;
    return;
  }
  const auto contains = [](std::string_view line, const std::string& word) { return line.find(word) != line.npos; };
  const auto errors = ctx.text_file(ctx.args()[0]).filter(contains, std::string("ERROR")).cache();
  std::cout << "errors: " << errors.count() << '\n';

  for (const std::string& word : std::span(ctx.args()).subspan(1)) {
    std::cout << "with " << word << ": " << errors.filter(contains, word).count() << '\n';
  }

  auto by_hour = errors.map([](std::string_view line) { return std::pair(line.substr(0, 13), std::int64_t{1}); })
                     .reduce_by_key(std::plus<>())
                     .collect();
  std::ranges::sort(by_hour);
  for (const auto& [hour, count] : by_hour) std::cout << hour << "h: " << count << '\n';
}

int main(int argc, char** argv) { return rk::run(argc, argv, mine_logs); }
