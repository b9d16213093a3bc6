#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace rekindle::detail {

/// The arithmetic of a HyperLogLog sketch, whose registers the caller owns. Each holds the maximum rank observed.
struct HyperLogLog {
  int index_bits;

  /// Throws `InputError` unless `relative_sd` is in [0.0003, 1].
  static HyperLogLog from_relative_sd(double relative_sd);

  std::uint32_t get_register_count() const { return std::uint32_t{1} << index_bits; }

  /// A value's register index in the high bits, and its rank in the low byte.
  using Observation = std::uint32_t;
  Observation make_observation(std::uint64_t hash) const {
    return hash >> (64 - index_bits) << 8 | (std::countl_zero(hash << index_bits | 1) + 1);
  }
  static std::uint32_t get_register(Observation observation) { return observation >> 8; }
  /// Returns whether `observation` changed `ranks`.
  static bool update_register(std::uint8_t* ranks, Observation observation) {
    const auto rank = static_cast<std::uint8_t>(observation);
    if (ranks[get_register(observation)] >= rank) return false;
    ranks[get_register(observation)] = rank;
    return true;
  }

  /// The statistics of the non-zero registers, from which the estimate follows without reading the others.
  struct Summary {
    std::uint64_t used = 0;
    double inverse_powers = 0;

    void add(std::uint8_t rank) {
      ++used;
      inverse_powers += 0.5 / static_cast<double>(std::uint64_t{1} << (rank - 1));
    }
  };

  std::uint64_t estimate(Summary summary) const;
  std::uint64_t estimate(std::span<const std::uint8_t> ranks) const;
};

}  // namespace rekindle::detail
