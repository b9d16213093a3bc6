#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <rekindle/exact_sum.hpp>

#include "operators/numeric/fold.hpp"

namespace rekindle {

void ExactSum::add_all(std::span<const double> terms) {
  std::array<double, 512> block;
  for (std::size_t size = 0; !terms.empty(); terms = terms.subspan(size)) {
    size = std::min(terms.size(), block.size());
    std::copy_n(terms.begin(), size, block.begin());
    add_block({block.data(), size});
  }
}

// Adding and subtracting a power of two that exceeds the sum of the magnitudes rounds all terms to multiples of one
// unit, whose sum is exact (Rump, Ogita and Oishi). Each pass extracts at least 40 leading bits of the terms.
void ExactSum::add_block(std::span<double> terms) {
  constexpr int max_passes = 3;
  for (int pass = 0;; ++pass) {
    const double total = detail::fold(terms, 0, [](double term) { return std::abs(term); }, std::plus());
    if (total == 0) return;
    if (pass == max_passes || !(total < 0x1p1020)) break;
    const double extractor = std::ldexp(4.0, std::ilogb(total));
    const auto extract_high_part = [extractor](double& term) {
      const double high_part = (extractor + term) - extractor;
      term -= high_part;
      return high_part;
    };
    add(detail::fold(terms, 0, extract_high_part, std::plus()));
  }
  for (const double term : terms) add(term);
}

void ExactSum::propagate_carries() {
  for (std::size_t i = 0; i + 1 < digits_.size(); ++i) {
    digits_[i + 1] += digits_[i] >> 32;
    digits_[i] &= 0xffffffff;
  }
  terms_since_carry_ = 0;
}

void ExactSum::merge(ExactSum other) {
  other.propagate_carries();
  for (std::size_t i = 0; i < digits_.size(); ++i) digits_[i] += other.digits_[i];
  propagate_carries();
  non_finite_ += other.non_finite_;
}

double ExactSum::value() const {
  if (std::isnan(non_finite_)) return std::numeric_limits<double>::quiet_NaN();
  if (non_finite_ != 0) return non_finite_;
  ExactSum magnitude = *this;
  auto& digits = magnitude.digits_;
  magnitude.propagate_carries();
  const bool negative = digits.back() < 0;
  if (negative) {
    for (auto& digit : digits) digit = -digit;
    magnitude.propagate_carries();
  }
  // Three digits hold over 64 significant bits. The remaining digits form the sticky bit.
  int low = static_cast<int>(digits.size()) - 3;
  while (low > 0 && digits[low + 2] == 0) --low;
  __uint128_t top = 0;
  for (int i = low + 2; i >= low; --i) top = top << 32 | static_cast<std::uint64_t>(digits[i]);
  if (std::any_of(digits.begin(), digits.begin() + low, [](std::int64_t digit) { return digit != 0; })) top |= 1;
  const double rounded = std::ldexp(static_cast<double>(top), 32 * low - 1074);
  return negative ? -rounded : rounded;
}

}  // namespace rekindle
