// A job that pauses for the signals and measurements of tests/cli/test_heartbeats.py and test_shared_broadcasts.py.
// Usage: test-paused_job DIRECTORY BROADCAST_LENGTH
#include <filesystem>
#include <fstream>
#include <numeric>
#include <rekindle/rekindle.hpp>
#include <thread>

namespace rk = rekindle;

namespace {

using Int = std::int64_t;

struct Model {
  std::string name;
  std::vector<Int> weights;
  std::pair<Int, std::string> text;
};

/// Creates DIRECTORY/NAME, and waits until the test has removed it.
void pause_job(rk::Context& ctx, const std::string& name) {
  const std::string path = ctx.args().at(0) + '/' + name;
  std::ofstream(path).close();
  while (std::filesystem::exists(path)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

/// Prints the sum of all weights and characters, which are added on all workers and then shuffled.
void print_sum(rk::Context& ctx, const rk::Broadcast<Model>& broadcast) {
  constexpr Int partition_count = 16;
  const auto sum_slice = [](Int slice, const rk::Broadcast<Model>& model) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // so that no worker is left without a task
    const std::size_t length = model->weights.size() / partition_count;
    const Int* const weights = model->weights.data() + slice * length;
    const char* const text = model->text.second.data() + slice * length;
    return std::pair(slice % 5,
                     std::accumulate(weights, weights + length, std::accumulate(text, text + length, Int{0})));
  };
  const auto sums = ctx.range(0, partition_count, 1, partition_count).map(sum_slice, broadcast);
  std::cout << broadcast->name << '=' << sums.reduce_by_key(std::plus<>()).values().sum() << '\n';
}

void run_job(rk::Context& ctx) {
  const std::size_t length = std::stoul(ctx.args().at(1));
  Model model{"sum", std::vector<Int>(length), {1, std::string(length, 'a')}};
  std::ranges::iota(model.weights, 0);
  auto broadcast = ctx.broadcast(std::move(model));
  print_sum(ctx, broadcast);
  pause_job(ctx, "first");
  print_sum(ctx, broadcast);
  broadcast = {};
  ctx.range(0, 16, 1, 16).count();
  pause_job(ctx, "last");
  std::cout << "lost=" << ctx.recovery().ranks_lost << '\n';
}

}  // namespace

int main(int argc, char** argv) { return rk::run(argc, argv, run_job); }
