#pragma once

#include <string_view>

namespace rekindle {

/// 2^53. A double represents every integer of smaller magnitude exactly.
inline constexpr double exact_integer_limit = 0x1p53;

/// True if `text` is written as an integer, possibly with a fraction of zeros, and differs from `value`, the nearest
/// double.
bool is_rounded_integer(std::string_view text, double value);

}  // namespace rekindle
