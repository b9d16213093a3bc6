#pragma once

#include <cstddef>
#include <cstdint>

namespace rekindle::detail {

/// `find_breaks` may write this many offsets beyond `min_count`.
inline constexpr std::size_t extra_break_capacity = 256;

struct FoundBreaks {
  std::size_t count;
  std::size_t scanned_bytes;
};

/// Lists the offsets of LF, CR and NUL bytes, until the text ends or at least `min_count` are found.
FoundBreaks find_breaks(const char* text, std::uint32_t size, std::uint32_t* offsets, std::size_t min_count);

}  // namespace rekindle::detail
