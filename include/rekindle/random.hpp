#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace rekindle {

/// A random number generator (xoshiro256++) that depends only on a seed and a stream number, usually the partition
/// index, so a retried task draws the same numbers. It works with the distributions of `<random>`, and is not
/// cryptographically secure.
class Random {
 public:
  /// The type of `operator()`.
  using result_type = std::uint64_t;

  /// Starts the sequence that `seed` and `stream` identify.
  constexpr explicit Random(std::uint64_t seed, std::uint64_t stream = 0) {
    // Any two adjacent words determine `seed` and `stream`, so different streams have different initial states.
    for (auto& word : state_) {
      word = split_mix(seed + split_mix(stream));
      stream = seed;
      seed = word;
    }
  }

  /// The minimum result of `operator()`.
  static constexpr result_type min() { return 0; }
  /// The maximum result of `operator()`.
  static constexpr result_type max() { return ~result_type{0}; }

  /// The next 64 random bits.
  constexpr result_type operator()() {
    auto& [a, b, c, d] = state_;
    const auto result = std::rotl(a + d, 23) + a;
    const auto shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// A uniform variate in [0, 1).
  constexpr double uniform() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }
  /// A uniform variate between `low` and `high`.
  constexpr double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// A uniform integer in [0, bound), without modulo bias; `bound` must not be 0.
  constexpr std::uint64_t uniform_integer(std::uint64_t bound) {
    for (;;) {
      const auto product = static_cast<__uint128_t>((*this)()) * bound;
      const auto low = static_cast<std::uint64_t>(product);
      if (low >= bound || low >= -bound % bound) return static_cast<std::uint64_t>(product >> 64);
    }
  }

  /// An exponential variate with mean 1.
  double exponential() { return -std::log(1 - uniform()); }

  /// A normal variate with mean 0 and variance 1.
  double normal() {
    for (;;) {
      const double x = uniform(-1, 1);
      const double y = uniform(-1, 1);
      const double square = x * x + y * y;
      if (square > 0 && square < 1) return x * std::sqrt(-2 * std::log(square) / square);
    }
  }

 private:
  static constexpr std::uint64_t split_mix(std::uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  std::array<std::uint64_t, 4> state_{};
};

}  // namespace rekindle
