#include "protocol/range_set.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace rekindle::detail {
namespace {

constexpr PartitionId universe_size = 40;
using Bits = std::bitset<universe_size>;

Bits to_bits(PartitionRange range) {
  Bits bits;
  for (PartitionId element = range.begin; element < range.end; ++element) bits.set(element);
  return bits;
}

Bits to_bits(const RangeSet& set) {
  Bits bits;
  std::optional<PartitionId> previous_end;
  for (const PartitionRange range : set) {
    EXPECT_TRUE(!range.empty() && previous_end < range.begin);
    previous_end = range.end;
    bits |= to_bits(range);
  }
  return bits;
}

TEST(RangeSet, MatchesABitset) {
  std::mt19937 random(1);
  const auto draw_range = [&] {
    const PartitionId begin = random() % universe_size;
    return PartitionRange{begin, std::min<PartitionId>(universe_size, begin + random() % 9)};
  };
  RangeSet set;
  Bits expected;
  for (int step = 0; step < 5000; ++step) {
    const PartitionRange changed = draw_range();
    if (random() % 2 == 0) {
      set.insert(changed);
      expected |= to_bits(changed);
    } else {
      set.erase(changed);
      expected &= ~to_bits(changed);
    }
    ASSERT_EQ(to_bits(set), expected) << "step " << step;
    const PartitionRange query = draw_range();
    const Bits common = expected & to_bits(query);
    ASSERT_EQ(set.count_elements(), expected.count());
    ASSERT_EQ(set.contains(query), common == to_bits(query));
    ASSERT_EQ(set.overlaps(query), common.any());
    ASSERT_EQ(to_bits(set.get_intersection(query)), common);
  }
}

}  // namespace
}  // namespace rekindle::detail
