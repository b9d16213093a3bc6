#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <rekindle/views.hpp>

namespace rekindle {

namespace detail {
/// Bit i is set if i < size and text[i] is not ASCII white space.
std::uint64_t compute_word_mask(const char* text, std::size_t size);
}  // namespace detail

/// The position of the first `needle` in `text`, or `npos`. Like `std::string_view::find`, but with SIMD.
std::size_t find(std::string_view text, std::string_view needle);

/// Whether `needle` occurs in `text`.
inline bool contains(std::string_view text, std::string_view needle) {
  return rekindle::find(text, needle) != text.npos;
}

/// Calls `visit(Text)` for each run of bytes other than space, tab, LF, VT, FF and CR.
template <class Visit>
void for_each_word(std::string_view line, Visit&& visit) {
  std::size_t start = 0;
  std::uint64_t inside_word = 0;
  // The position after the last byte counts as white space, which ends the last word.
  for (std::size_t block = 0; block <= line.size(); block += 64) {
    const std::uint64_t word_mask = detail::compute_word_mask(line.data() + block, line.size() - block);
    const std::uint64_t follows_word = word_mask << 1 | inside_word;
    std::uint64_t starts = word_mask & ~follows_word;
    const auto pop_start = [&] {
      start = block + std::countr_zero(starts);
      starts &= starts - 1;
    };
    if (!inside_word) pop_start();
    for (std::uint64_t ends = ~word_mask & follows_word; ends != 0; ends &= ends - 1) {
      visit(Text(line.data() + start, block + std::countr_zero(ends) - start));
      pop_start();
    }
    inside_word = word_mask >> 63;
  }
}

}  // namespace rekindle
