#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <rekindle/rounded_integer.hpp>

namespace rekindle {

bool is_rounded_integer(std::string_view text, double value) {
  constexpr std::string_view decimal_digits = "0123456789";
  if (!(std::abs(value) >= exact_integer_limit) || std::isinf(value)) return false;
  text.remove_prefix(std::min(text.size(), text.find_first_of(decimal_digits.substr(1))));
  const std::string_view digits = text.substr(0, text.find_first_of(".,"));
  if (digits.find_first_not_of(decimal_digits) != text.npos) return false;
  if (digits.size() < text.size()) {
    // "100000000000000000000000.0" is the shortest form of a double, padded with zeros.
    if (text.find_first_not_of('0', digits.size() + 1) != text.npos || digits.ends_with('0')) return false;
  }
  return digits != fmt::format("{:.0f}", std::abs(value));
}

}  // namespace rekindle
