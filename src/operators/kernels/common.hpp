#pragma once

// Include before any Highway header. The kernels keep vectors in arrays, which rules out the instruction sets whose
// vectors have no fixed size; the other disabled targets would compile to the same code as an enabled one.
#define HWY_DISABLED_TARGETS                                                                                 \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV | \
   HWY_NEON_BF16)

#include <cstddef>
#include <cstdint>

namespace rekindle::kernels {

[[noreturn]] void throw_size_mismatch(const char* subject, std::size_t actual, std::size_t expected);

inline void check_size(const char* subject, std::size_t actual, std::size_t expected) {
  if (actual != expected) [[unlikely]] {
    throw_size_mismatch(subject, actual, expected);
  }
}

/// Prefetches a later row, assuming that rows are contiguous. The assumption affects only speed.
inline void prefetch_ahead(const double* cell) {
  constexpr std::size_t distance_bytes = 4096;
  __builtin_prefetch(reinterpret_cast<const char*>(cell) + distance_bytes);
}

/// Prefetches the next window of memory incrementally while a loop reads the current one. It splits the window into
/// `Streams` parts and prefetches two of them, since a CPU reads several streams faster than one. It assumes that rows
/// are contiguous, which affects only speed.
template <std::size_t Streams>
class Prefetcher {
 public:
  /// `row` is the loop's position. Prefetches part `stream` and the part half a window after it.
  Prefetcher(const double* row, std::size_t stream) {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(row) % window_bytes;
    next_ = reinterpret_cast<const char*>(row) - offset + window_bytes + (stream * window_bytes + offset) / Streams;
  }

  /// The maximum `bytes` for which `step` skips no cache line.
  static constexpr std::size_t max_step_bytes = Streams * 64;

  /// `bytes` is the distance that the loop has advanced.
  void step(std::size_t bytes) {
    __builtin_prefetch(next_);
    __builtin_prefetch(next_ + window_bytes / 2);
    next_ += bytes / Streams;
  }

 private:
  static constexpr std::size_t window_bytes = 32 << 10;
  const char* next_;
};

/// Prefetches `bytes` at once, for a loop with too little arithmetic to interleave the prefetches with.
inline void prefetch_after(const double* row, std::size_t bytes) {
  Prefetcher<2> prefetcher(row, 0);
  for (std::size_t prefetched_bytes = 0; prefetched_bytes < bytes; prefetched_bytes += prefetcher.max_step_bytes)
    prefetcher.step(prefetcher.max_step_bytes);
}

}  // namespace rekindle::kernels
