#include <ranges>

#include "unit/api/support.hpp"

namespace {

/// The numbers from 0 up to 10, in batches of 2. Each batch overwrites the previous one.
rk::Records<Int> make_records() {
  return rk::Records<Int>(rk::detail::make_cursor<Int>([batch = std::array<Int, 2>{-2, -1}]() mutable {
    for (Int& record : batch) record += 2;
    return batch[0] < 10 ? std::span<const Int>(batch) : std::span<const Int>();
  }));
}

static_assert(std::ranges::input_range<rk::Records<std::string>>);

TEST(RecordsIterator, AdvancesWithoutBeingDereferenced) {
  for (Int count = 0; count < 10; ++count) {
    EXPECT_EQ(*std::next(make_records().begin(), count), count);
    EXPECT_EQ(*(make_records() | std::views::drop(count)).begin(), count);
    auto records = make_records();
    records.skip(count);
    EXPECT_EQ(records.peek().front(), count);
  }
  EXPECT_EQ(std::ranges::distance(make_records()), 10);
}

TEST(RecordsIterator, PostIncrementKeepsTheRecordAcrossBatches) {
  auto records = make_records();
  auto iterator = records.begin();
  EXPECT_EQ(*iterator++, 0);
  const auto previous = iterator++;
  EXPECT_EQ(*iterator, 2);
  EXPECT_EQ(*previous, 1);
}

TEST(RecordsIterator, SharesItsPositionWithBatchMethods) {
  auto records = make_records();
  auto iterator = records.begin();
  ++iterator;
  EXPECT_EQ(show(records.next_batch()), "[1]");
  ++iterator;
  EXPECT_EQ(show(records.peek()), "[3]");
  records.skip(4);
  EXPECT_EQ(*iterator, 7);
}

TEST(RecordsIterator, DoesNotAdvancePastTheEnd) {
  auto records = make_records();
  records.skip(11);
  auto iterator = records.begin();
  EXPECT_TRUE(++iterator == records.end());
  EXPECT_FAILS(static_cast<void>(*iterator), "at the end");
}

TEST(RecordsIterator, SkipsRecordsInTasksAndOnTheDriver) {
  const auto get_second = [](rk::Records<Int>& records) { return *++records.begin(); };
  EXPECT_EQ(show(count_to(10, 2).run_job(get_second)), "[1,6]");
  EXPECT_EQ(*std::next(count_to(10, 20).to_local_iterator().begin(), 7), 7);
}

}  // namespace
