#include "io/text/text_simd.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <rekindle/text.hpp>

// These targets add nothing that byte comparisons use.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/text/text_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rekindle::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::CappedTag<std::uint8_t, 64>;
using Vector = hn::Vec<Bytes>;
constexpr std::size_t block_bytes = 64;

/// A bit for each of 64 bytes that passes `test`.
template <class Test>
HWY_INLINE std::uint64_t match_block(const char* text, Test test) {
  std::uint64_t bits = 0;
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < block_bytes; i += hn::Lanes(Bytes())) {
    std::uint64_t part = 0;
    hn::StoreMaskBits(Bytes(), test(hn::LoadU(Bytes(), reinterpret_cast<const std::uint8_t*>(text) + i)),
                      reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

/// The same for the first `size` bytes, which may be fewer; touches no page that contains none of them.
template <class Test>
HWY_INLINE std::uint64_t match_prefix(const char* text, std::size_t size, Test test) {
  const std::size_t count = std::min(size, block_bytes);
#if HWY_ARCH_X86 && !HWY_MEM_OPS_MIGHT_FAULT
  const auto valid_lanes = hn::FirstN(Bytes(), count);
  std::uint64_t bits = 0;
  const auto bytes = hn::MaskedLoad(valid_lanes, Bytes(), reinterpret_cast<const std::uint8_t*>(text));
  hn::StoreMaskBits(Bytes(), hn::And(valid_lanes, test(bytes)), reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
#else
  const std::uint64_t valid_mask = ((std::uint64_t{1} << count % block_bytes) - 1) | -(count / block_bytes);
  constexpr bool may_read_ahead = !(HWY_IS_ASAN || HWY_IS_MSAN || HWY_IS_TSAN);
  constexpr std::size_t page_bytes = 4096;
  const bool is_inside_page = reinterpret_cast<std::uintptr_t>(text) % page_bytes <= page_bytes - block_bytes;
  if (HWY_LIKELY(may_read_ahead && is_inside_page) || count == block_bytes) return match_block(text, test) & valid_mask;
  char copy[block_bytes] = {};
  std::memcpy(copy, text, count);
  return match_block(copy, test) & valid_mask;
#endif
}

struct IsByte {
  char byte;
  HWY_INLINE auto operator()(Vector v) const { return hn::Eq(v, hn::Set(Bytes(), static_cast<std::uint8_t>(byte))); }
};

struct IsBreak {
  HWY_INLINE auto operator()(Vector v) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    // Two instructions instead of five: only these three bytes equal the entry that their low four bits select.
    const auto table = hn::Dup128VecFromValues(Bytes(), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\n', 0, 0, '\r', 0, 0);
    return hn::Eq(v, hn::TableLookupBytes(table, v));
#else
    return hn::Or(hn::Or(IsByte{'\n'}(v), IsByte{'\r'}(v)), IsByte{'\0'}(v));
#endif
  }
};

struct IsWordByte {
  HWY_INLINE auto operator()(Vector v) const {
    const auto is_control_space = hn::Lt(hn::Sub(v, hn::Set(Bytes(), '\t')), hn::Set(Bytes(), '\r' - '\t' + 1));
    return hn::Not(hn::Or(is_control_space, IsByte{' '}(v)));
  }
};

HWY_INLINE std::size_t append_offsets(std::uint64_t bits, std::uint32_t base, std::uint32_t* offsets) {
  const std::size_t count = hwy::PopCount(bits);
  // Storing two offsets whether or not they exist avoids an unpredictable branch for typical lines.
  std::size_t i = 0;
  do {
    offsets[i++] = base + std::countr_zero(bits);
    bits &= bits - 1;
    offsets[i++] = base + std::countr_zero(bits);
    bits &= bits - 1;
  } while (bits != 0);
  return count;
}

FoundBreaks find_breaks(const char* text, std::uint32_t size, std::uint32_t* offsets, std::size_t min_count) {
  std::size_t count = 0;
  std::size_t offset = 0;
  // Several blocks are read before any offset is stored, so that no load depends on the address of a store.
  for (; count < min_count && offset + extra_break_capacity <= size; offset += extra_break_capacity) {
    std::uint64_t found[extra_break_capacity / block_bytes];
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < std::size(found); ++i) {
      found[i] = match_block(text + offset + i * block_bytes, IsBreak());
    }
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < std::size(found); ++i) {
      count += append_offsets(found[i], offset + i * block_bytes, offsets + count);
    }
  }
  for (; count < min_count && offset + block_bytes <= size; offset += block_bytes) {
    count += append_offsets(match_block(text + offset, IsBreak()), offset, offsets + count);
  }
  if (count >= min_count || offset == size) return {count, offset};
  return {count + append_offsets(match_prefix(text + offset, size - offset, IsBreak()), offset, offsets + count), size};
}

std::uint64_t compute_word_mask(const char* text, std::size_t size) {
  return size == 0 ? 0 : match_prefix(text, size, IsWordByte());
}

/// A mask of the offsets, from `offset` on, where the first and the last byte of `needle` match.
HWY_INLINE std::uint64_t find_candidates(std::string_view text, std::string_view needle, std::size_t offset) {
  const std::size_t last = needle.size() - 1;
  const std::size_t starts = text.size() - last - offset;
  return match_prefix(text.data() + offset, starts, IsByte{needle.front()}) &
         match_prefix(text.data() + offset + last, starts, IsByte{needle.back()});
}

HWY_NOINLINE std::size_t find_from(std::string_view text, std::string_view needle, std::size_t offset) {
  const std::size_t last = needle.size() - 1;
  std::size_t compared_bytes = 0;
  for (; offset + last < text.size(); offset += block_bytes) {
    auto candidates = find_candidates(text, needle, offset);
    for (; candidates != 0; candidates &= candidates - 1) {
      const std::size_t start = offset + std::countr_zero(candidates);
      if (std::memcmp(text.data() + start, needle.data(), last) == 0) return start;
      compared_bytes += last;
      if (compared_bytes > 8 * text.size()) {  // repetitive text: memmem takes linear time
        const void* found = ::memmem(text.data() + start, text.size() - start, needle.data(), needle.size());
        return found ? static_cast<const char*>(found) - text.data() : text.npos;
      }
    }
  }
  return text.npos;
}

/// A typical line has no candidate and runs only this loop. Loads that would pass the end repeat the last valid load,
/// so a short line takes one iteration regardless of its length, and no branch is mispredicted.
std::size_t find(std::string_view text, std::string_view needle) {
  if (needle.empty()) return 0;
  const std::size_t lanes = hn::Lanes(Bytes());
  const std::size_t last = needle.size() - 1;
  if (text.size() < last + lanes) return find_from(text, needle, 0);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const std::size_t starts = text.size() - last;
  for (std::size_t offset = 0; offset < starts; offset += 2 * block_bytes) {
    auto candidates = hn::MaskFalse(Bytes());
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < 2 * block_bytes; i += lanes) {
      const std::uint8_t* address = bytes + std::min(offset + i, starts - lanes);
      candidates = hn::Or(candidates, hn::And(IsByte{needle.front()}(hn::LoadU(Bytes(), address)),
                                              IsByte{needle.back()}(hn::LoadU(Bytes(), address + last))));
    }
    if (!hn::AllFalse(Bytes(), candidates)) return find_from(text, needle, offset);
  }
  return text.npos;
}

}  // namespace
}  // namespace rekindle::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rekindle::detail {
namespace {

HWY_EXPORT(find_breaks);
HWY_EXPORT(compute_word_mask);
HWY_EXPORT(find);

// Dispatched once, because these run for every line.
const struct Kernels {
  Kernels() {
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    compute_word_mask = HWY_DYNAMIC_POINTER(compute_word_mask);
    find = HWY_DYNAMIC_POINTER(find);
  }
  std::uint64_t (*compute_word_mask)(const char*, std::size_t);
  std::size_t (*find)(std::string_view, std::string_view);
} kernels;

}  // namespace

FoundBreaks find_breaks(const char* text, std::uint32_t size, std::uint32_t* offsets, std::size_t min_count) {
  return HWY_DYNAMIC_DISPATCH(find_breaks)(text, size, offsets, min_count);
}

std::uint64_t compute_word_mask(const char* text, std::size_t size) { return kernels.compute_word_mask(text, size); }

}  // namespace rekindle::detail

std::size_t rekindle::find(std::string_view text, std::string_view needle) {
  return detail::kernels.find(text, needle);
}
#endif
