#include <array>
#include <iostream>
#include <mdspan>
#include <rekindle/rekindle.hpp>
namespace rk = rekindle;

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    auto contains = [](std::string_view line, const std::string& word) { return line.find(word) != line.npos; };
    auto errors = ctx.text_file(ctx.args().at(0)).filter(contains, std::string{"ERROR"}).cache();
    const std::array counts{errors.count(), errors.filter(contains, std::string{"HDFS"}).count()};
    // Requires C++23, which this project gets only from Rekindle's CMake target or pkg-config file.
    const std::mdspan table(counts.data(), 1, 2);
    std::cout << table[0, 0] << ' ' << table[0, 1] << '\n';
  });
}
