#include "transport/round_plan.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace rekindle::detail {
namespace {

TEST(RoundPlan, OneLargeStreamAmongManyRanksFillsItsRounds) {
  EXPECT_EQ(RoundPlan(128, 1 << 30, 1 << 30, INT_MAX).get_round_count(), 512);
}

TEST(RoundPlan, EmptyStreamsNeedNoRound) { EXPECT_EQ(RoundPlan(4, 0, 0, INT_MAX).get_round_count(), 0); }

TEST(RoundPlan, FragmentsCoverEachStreamAndRoundsAreBounded) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<std::uint64_t> stream_bytes(1 + random() % 100);
    for (std::uint64_t& size : stream_bytes) size = random() % (1 << random() % 24);
    const std::uint64_t max_fragment_bytes = trial % 2 == 0 ? INT_MAX : 10'000 + random() % 100'000;
    const RoundPlan plan(stream_bytes.size(), std::reduce(stream_bytes.begin(), stream_bytes.end()),
                         std::ranges::max(stream_bytes), max_fragment_bytes);
    std::vector<std::uint64_t> sent_bytes(stream_bytes.size());
    for (std::uint64_t round = 0; round < plan.get_round_count(); ++round) {
      std::uint64_t round_bytes = 0;
      for (std::size_t i = 0; i < stream_bytes.size(); ++i) {
        const std::uint64_t fragment_bytes = plan.get_fragment_bytes(stream_bytes[i], round);
        ASSERT_LE(fragment_bytes, max_fragment_bytes);
        sent_bytes[i] += fragment_bytes;
        round_bytes += fragment_bytes;
      }
      ASSERT_LE(round_bytes, 2 * RoundPlan::get_round_bytes(stream_bytes.size()));
    }
    ASSERT_EQ(sent_bytes, stream_bytes);
  }
}

}  // namespace
}  // namespace rekindle::detail
