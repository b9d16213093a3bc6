// rekindle-run -n 3 plain_rdd WIDTH ITERATIONS PARTITIONS: the stencil as the guide of 0.2.0 leads a user to write it.
#include <chrono>
#include <cstdio>
#include <numeric>
#include <rekindle/rekindle.hpp>

#include "kernel.hpp"
namespace rk = rekindle;

using Halo = std::pair<std::size_t, std::pair<bool, rk::Row>>;  // target strip, whether from above, and a row

struct ByStrip {
  std::size_t strip_count;
  std::size_t partitions() const { return strip_count; }
  std::size_t operator()(std::size_t strip) const { return strip; }
};

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    const std::size_t width = std::stoi(ctx.args().at(0)), strip_count = std::stoi(ctx.args().at(2));
    const std::size_t row_count = width / strip_count;
    const auto make_strip = [=](std::int64_t strip) {
      rk::Row cells(width * row_count);
      initialize_strip(cells.data(), width, row_count, strip * row_count);
      return cells;
    };
    const auto send_halos = [=](rk::RowView cells, rk::Emit<Halo>& emit) {
      emit((rk::this_partition() + strip_count - 1) % strip_count, std::pair(false, cells.first(width)));
      emit((rk::this_partition() + 1) % strip_count, std::pair(true, cells.last(width)));
    };
    const auto update = [=](rk::Records<rk::Row>& strips, rk::Records<Halo>& halos, rk::Emit<rk::Row>& emit) {
      rk::Row above, below, next(width * row_count);
      for (const auto& [target, halo] : halos)
        (halo.first ? above : below).assign(halo.second.begin(), halo.second.end());
      update_strip((*strips.begin()).data(), above.data(), below.data(), next.data(), width, row_count);
      emit(next);
    };
    auto grid = ctx.range(0, strip_count, 1, strip_count).map(make_strip).cache();
    grid.count();
    const auto start = std::chrono::steady_clock::now();
    for (int remaining = std::stoi(ctx.args().at(1)); remaining > 0; --remaining) {
      grid = grid.zip_partitions<rk::Row>(grid.flat_map<Halo>(send_halos).partition_by(ByStrip{strip_count}), update)
                 .cache();
      grid.count();
    }
    const double total =
        grid.map([](rk::RowView cells) { return std::inner_product(cells.begin(), cells.end(), cells.begin(), 0.0); })
            .sum();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("{\"digest\": \"%.9e\", \"iterate_s\": %.4f}\n", total, elapsed.count());
  });
}
