#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace rekindle {

/// A sum of doubles without rounding error: `value` is the true sum rounded once, whatever the order of the terms.
/// Plain data, so it can be a record or the state of `aggregate`.
class ExactSum {
 public:
  /// Adds one term. Infinities and NaN follow IEEE 754 addition.
  void add(double term) {
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const auto exponent = bits >> 52 & 0x7ff;
    if (exponent == 0x7ff) [[unlikely]] {
      non_finite_ += term;
      return;
    }
    const std::uint64_t normal = exponent != 0;
    const auto mantissa = (bits << 12 >> 12) | normal << 52;
    const auto position = exponent - normal;
    const auto sign = static_cast<std::int64_t>(bits) >> 63;
    const auto apply_sign = [sign](std::uint64_t part) { return (static_cast<std::int64_t>(part) ^ sign) - sign; };
    digits_[position / 32] += apply_sign(mantissa << position % 32 & 0xffffffff);
    digits_[position / 32 + 1] += apply_sign(mantissa >> (32 - position % 32));
    if (++terms_since_carry_ == 1024) propagate_carries();
  }

  /// Adds all `terms`, faster than calling `add` for each.
  void add_all(std::span<const double> terms);
  /// Adds the terms of `other`.
  void merge(ExactSum other);
  /// The exact sum, rounded to the nearest double.
  double value() const;

 private:
  /// Overwrites `terms`.
  void add_block(std::span<double> terms);
  void propagate_carries();

  /// A fixed-point number in base 2^32 whose unit is the smallest double. The upper 32 bits defer carries.
  std::array<std::int64_t, 68> digits_{};
  std::uint64_t terms_since_carry_ = 0;
  double non_finite_ = 0;
};

}  // namespace rekindle
