// Lower bounds on the times of three workloads on two cores of this machine: rekindle-bench-limit DATA_DIR
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "huge_array.hpp"

namespace {

// As wide as the registers of the CPU that this is compiled for.
using Doubles [[gnu::vector_size(__BIGGEST_ALIGNMENT__)]] = double;

volatile double sink;

template <class Work>
double measure_best_of_three(Work work) {
  double best = 1e9;
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    std::thread other(work, 1);
    work(0);
    other.join();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

double read_file(int file) {
  const off_t size_bytes = lseek(file, 0, SEEK_END);
  return measure_best_of_three([&](int thread) {
    constexpr off_t block_bytes = 1 << 18;
    std::vector<char> buffer(block_bytes);
    for (off_t offset = thread * block_bytes; offset < size_bytes; offset += 2 * block_bytes) {
      sink = static_cast<double>(pread(file, buffer.data(), block_bytes, offset));
    }
  });
}

double scan_memory() {
  constexpr std::size_t half_count = 33'000'000;
  const bench::HugeArray<std::uint64_t> memory(2 * half_count);
  std::ranges::fill(memory, 1);
  return measure_best_of_three([&](int thread) {
    const auto own_half = memory.subspan(thread * half_count, half_count);
    for (int pass = 0; pass < 30; ++pass) {
      sink = static_cast<double>(std::accumulate(own_half.begin(), own_half.end(), static_cast<std::uint64_t>(pass)));
    }
  });
}

double multiply_and_add() {
  return measure_best_of_three([](int) {
    constexpr int chains = 10;
    constexpr std::int64_t steps = 20'480'000'000 / 2 / chains / (sizeof(Doubles) / sizeof(double));
    const Doubles factor = Doubles{} + (sink * 0 + 0.5);
    Doubles sums[chains];
    for (int i = 0; i < chains; ++i) sums[i] = Doubles{} + i;
    for (std::int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 10
      for (Doubles& sum : sums) sum = sum * factor + factor;
    }
    for (const Doubles& sum : sums) sink = sum[0];
  });
}

}  // namespace

int main(int argc, char** argv) {
  const int file = argc == 2 ? open((std::string(argv[1]) + "/app.log").c_str(), O_RDONLY) : -1;
  if (file < 0) {
    fmt::print(stderr, "usage: rekindle-bench-limit DATA_DIR (a directory with the app.log of make_data.py)\n");
    return 2;
  }
  fmt::print("grep lower bound (read the file): {:.3f} s\n", read_file(file));
  fmt::print("logreg lower bound (30 passes over 528 MB): {:.3f} s\n", scan_memory());
  fmt::print("kmeans lower bound (20.5e9 multiply-adds in double precision): {:.3f} s\n", multiply_and_add());
}
