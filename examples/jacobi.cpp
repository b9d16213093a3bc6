// A Jacobi stencil. The grid is split into strips of rows, one per partition. Strips are never shuffled: each
// iteration sends only their first and last rows to their neighbours.
#include <iomanip>
#include <iostream>
#include <rekindle/parse_number.hpp>
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

constexpr const char* usage = R"(Usage: example-jacobi SIZE ITERATIONS
Relaxes the temperature of a square plate of SIZE by SIZE cells, whose top edge is held at 1 and the others at 0,
until no cell changes by more than 1e-7 or the limit ITERATIONS is reached.

Example: mpirun -n 4 example-jacobi 64 10000
)";

constexpr double tolerance = 1e-7;
constexpr int max_size = 50'000;

using Strip = std::pair<double, rk::Row>;  // the largest change in the last iteration, and the cells
using Edge = std::pair<std::size_t, std::pair<bool, rk::Row>>;  // the receiving strip, whether from above, and a row

struct ByStrip {
  std::size_t strip_count = 0;
  std::size_t partitions() const { return strip_count; }
  std::size_t operator()(std::size_t strip) const { return strip; }
};

Strip relax_strip(rk::RowView cells, const rk::Row& above, const rk::Row& below) {
  const std::size_t size = above.size();
  Strip next(0, rk::Row(cells.size()));
  for (std::size_t start = 0; start < cells.size(); start += size) {
    const double* row = &cells[start];
    const double* up = start == 0 ? above.data() : row - size;
    const double* down = start + size == cells.size() ? below.data() : row + size;
    for (std::size_t x = 0; x < size; ++x) {
      const double value = (up[x] + down[x] + (x > 0 ? row[x - 1] : 0) + (x + 1 < size ? row[x + 1] : 0)) / 4;
      next.first = std::max(next.first, std::abs(value - row[x]));
      next.second[start + x] = value;
    }
  }
  return next;
}

rk::Rdd<Strip> compute_next_grid(const rk::Rdd<Strip>& grid, std::size_t size) {
  const std::size_t strip_count = grid.get_num_partitions();
  const auto send = [size, strip_count](const rk::View<Strip>& strip, rk::Emit<Edge>& emit) {
    const std::size_t index = rk::this_partition();
    if (index > 0) emit(index - 1, std::pair(false, strip.second.first(size)));
    if (index + 1 < strip_count) emit(index + 1, std::pair(true, strip.second.last(size)));
  };
  const auto update = [size](rk::Records<Strip>& own, rk::Records<Edge>& edges, rk::Emit<Strip>& emit) {
    rk::Row above(size, 1);  // the plate's edges, unless a neighbour sends a row
    rk::Row below(size, 0);
    for (const auto& [receiver, edge] : edges)
      (edge.first ? above : below).assign(edge.second.begin(), edge.second.end());
    emit(relax_strip(own.begin()->second, above, below));
  };
  return grid.zip_partitions<Strip>(grid.flat_map<Edge>(send).partition_by(ByStrip{strip_count}), update);
}

void solve_heat_equation(rk::Context& ctx) {
  const auto& args = ctx.args();
  if (args.size() == 1 && args[0] == "--help") {
    std::cout << usage;
    return;
  }
  if (args.size() != 2) throw rk::InputError(usage);
  const std::int64_t size = rk::parse_number<std::int64_t>(args[0]).value_or(0);
  if (size < 1 || size > max_size) {
    throw rk::InputError("SIZE must be an integer from 1 to " + std::to_string(max_size) + ", not '" + args[0] + "'");
  }
  const std::int64_t max_iterations = rk::parse_number<std::int64_t>(args[1]).value_or(0);
  if (max_iterations < 1) throw rk::InputError("ITERATIONS must be a positive integer, not '" + args[1] + "'");

  const auto requested_count =
      ctx.choose_partitions({}, std::max<std::size_t>(4, rk::default_partitions(size * size * sizeof(double))));
  const std::int64_t strip_count = std::min(size, static_cast<std::int64_t>(requested_count));
  const auto make_initial_strip = [size, strip_count](std::int64_t strip) {
    return Strip(
        0, rk::Row(size * (rk::slice_start(size, strip + 1, strip_count) - rk::slice_start(size, strip, strip_count))));
  };

  struct State {
    rk::Rdd<Strip> grid;
    std::int64_t iteration = 0;
    double change = 0;
  };
  const State last = ctx.iterate(
      "jacobi", State{ctx.range(0, strip_count, 1, strip_count).map(make_initial_strip)}, [&](State& state) {
        const auto previous = std::exchange(state.grid, compute_next_grid(state.grid, size).cache());
        state.change = std::ranges::max(state.grid.run_job([](rk::Records<Strip>& own) { return own.begin()->first; }));
        previous.unpersist();
        if (++state.iteration % 100 == 0 && !ctx.quiet())
          std::cerr << "iteration " << state.iteration << ": change " << state.change << '\n';
        return state.change > tolerance && state.iteration < max_iterations;
      });

  const double total =
      last.grid.flat_map([](const rk::View<Strip>& strip) { return strip.second; }).reduce(std::plus<>());
  std::cout << std::setprecision(17) << "rounds: " << last.iteration << '\n'
            << "last change: " << last.change << '\n'
            << "mean temperature: " << total / static_cast<double>(size * size) << '\n';
  if (last.change > tolerance) std::cerr << "warning: did not converge in " << last.iteration << " iterations\n";
}

int main(int argc, char** argv) { return rk::run(argc, argv, solve_heat_equation); }
