// Loads a table into memory once, and prints the elapsed seconds and the sum of its cells.
#include <chrono>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <rekindle/rekindle.hpp>
#include <rekindle/table.hpp>

namespace rk = rekindle;

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    if (ctx.args().size() != 1) throw rk::InputError("usage: rekindle-bench-load TABLE");
    const auto start = std::chrono::steady_clock::now();
    const rk::Rdd<rk::Row> rows = rk::read_table(ctx, ctx.args()[0]).rows.cache();
    rows.count();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    const auto add_row = [](double sum, rk::RowView row) { return std::accumulate(row.begin(), row.end(), sum); };
    std::cout << std::setprecision(17) << elapsed.count() << ' ' << rows.aggregate(0.0, add_row, std::plus()) << '\n';
  });
}
