#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>

namespace rekindle::detail {

/// Divides the streams of an exchange into rounds. Each stream is spread evenly over all rounds, so their number
/// follows the bytes of the busiest rank, however those are distributed among its peers.
class RoundPlan {
 public:
  /// What a rank sends, and what it receives, in one round: at most twice this.
  static std::uint64_t get_round_bytes(std::uint64_t member_count) {
    return std::clamp<std::uint64_t>(member_count * preferred_fragment_bytes, min_round_bytes, INT_MAX / 4);
  }

  /// `max_rank_bytes` bounds the total that any rank sends or receives, and `max_stream_bytes` is the largest stream.
  RoundPlan(std::uint64_t member_count, std::uint64_t max_rank_bytes, std::uint64_t max_stream_bytes,
            std::uint64_t max_fragment_bytes)
      : min_fragment_bytes_(
            std::min({preferred_fragment_bytes, max_fragment_bytes, get_round_bytes(member_count) / member_count})),
        round_count_(std::clamp(divide_rounding_up(max_rank_bytes, get_round_bytes(member_count)),
                                divide_rounding_up(max_stream_bytes, max_fragment_bytes),
                                divide_rounding_up(max_stream_bytes, min_fragment_bytes_))) {}

  std::uint64_t get_round_count() const { return round_count_; }
  /// How many bytes of a stream of `stream_bytes` travel in `round`.
  std::uint64_t get_fragment_bytes(std::uint64_t stream_bytes, std::uint64_t round) const {
    const std::uint64_t full_bytes = std::max(min_fragment_bytes_, divide_rounding_up(stream_bytes, round_count_));
    return std::min(full_bytes, stream_bytes - std::min(stream_bytes, round * full_bytes));
  }

 private:
  /// A round's buffers stay in the processor's cache between being filled, transferred and drained.
  static constexpr std::uint64_t min_round_bytes = 1 << 20;
  /// A small stream ends early instead of being split into smaller messages.
  static constexpr std::uint64_t preferred_fragment_bytes = 16 << 10;

  static std::uint64_t divide_rounding_up(std::uint64_t dividend, std::uint64_t divisor) {
    return (dividend + divisor - 1) / divisor;
  }

  std::uint64_t min_fragment_bytes_;
  std::uint64_t round_count_;
};

}  // namespace rekindle::detail
