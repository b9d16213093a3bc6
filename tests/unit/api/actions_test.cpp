#include <climits>
#include <future>
#include <numeric>
#include <thread>

#include "unit/api/support.hpp"

namespace {

TEST(Actions, EmptyInputMatchesSparkSemantics) {
  for (const Ints& empty : {ints({}, 3), ctx().empty_rdd<Int>()}) {
    EXPECT_FAILS(empty.reduce(std::plus()), "empty collection");
    EXPECT_FAILS(empty.tree_reduce(std::plus()), "empty collection");
    EXPECT_FAILS(empty.first(), "empty collection");
    EXPECT_FAILS(empty.max(), "empty collection");
    EXPECT_EQ(show(std::tuple(empty.take(2), empty.top(2), empty.count(), empty.is_empty())), "([],[],0,1)");
    EXPECT_EQ(empty.sum(), 0);
  }
  EXPECT_EQ(ints({}, 3).get_num_partitions(), 3);
  EXPECT_EQ(ctx().empty_rdd<Int>().get_num_partitions(), 0);
  EXPECT_FALSE(ints({7}, 40).is_empty());
  EXPECT_EQ(ints({7}, 40).first(), 7);
}

TEST(Collect, RoundTripsLargeAndSmallSlices) {
  std::vector<Int> numbers(100'000);
  std::ranges::iota(numbers, 7);
  const Ints distributed = ctx().parallelize(numbers, 2);
  EXPECT_TRUE(distributed.collect() == numbers);
  EXPECT_TRUE(distributed.cache().collect() == numbers);
  EXPECT_TRUE(std::ranges::equal(distributed.to_local_iterator(), numbers));
}

TEST(Fold, AppliesZeroPerPartitionAndInFinalMerge) {
  EXPECT_EQ(ints({1, 2, 3, 4}, 1).fold(10, std::plus()), 30);
  EXPECT_EQ(ints({1, 2, 3, 4}, 2).fold(10, std::plus()), 40);
  EXPECT_EQ(ints({1, 2, 3, 4}, 8).fold(10, std::plus()), 100);
  EXPECT_EQ(ints({}, 3).fold(10, std::plus()), 40);
}

TEST(TreeAggregate, ResultIsIndependentOfDepth) {  // Spark returns 340, 380 and 390
  const Ints numbers = ints({1, 2, 3, 4}, 16);
  EXPECT_EQ(numbers.aggregate(Int{10}, std::plus(), std::plus()), 180);
  for (const int depth : {1, 2, 3}) {
    EXPECT_EQ(numbers.tree_aggregate(Int{10}, std::plus(), std::plus(), depth), 180);
    EXPECT_EQ(numbers.tree_reduce(std::plus(), depth), 10);
  }
  EXPECT_FAILS(numbers.tree_reduce(std::plus(), 0), "at least 1");
}

TEST(Reduce, MergesInPartitionOrderWhenFirstTaskIsSlow) {
  const Words letters = words({"a", "b", "c", "d", "e", "f", "g", "h"}, 8).map([](std::string_view letter) {
    if (letter == "a") std::this_thread::sleep_for(std::chrono::milliseconds(30));
    return letter;
  });
  EXPECT_EQ(letters.reduce(std::plus()), "abcdefgh");
  EXPECT_EQ(letters.fold("|", [](std::string& all, std::string_view more) { all += more; }), "||a|b|c|d|e|f|g|h");
}

TEST(Aggregate, WorksInPlaceByBatchAndByPartition) {
  using Bins = std::vector<Int>;
  const auto add = [](Bins& bins, Int i, Int width) { ++bins[i / width]; };
  const auto merge = [](Bins& bins, rk::Span<Int> other) {
    bins[0] += other[0];
    bins[1] += other[1];
  };
  EXPECT_EQ(show(count_to(10, 3).aggregate(Bins(2), add, merge, Int{7})), "[7,3]");
  const auto add_batch = [](Int& total, std::span<const Int> batch) {
    for (const Int i : batch) total += i;
  };
  EXPECT_EQ(count_to(5000, 3).aggregate_batches(Int{0}, add_batch, std::plus()), 4999 * 2500);
  EXPECT_EQ(show(count_to(10, 3).run_job([](rk::Records<Int>& records) { return *records.begin(); })), "[0,3,6]");
}

TEST(TakeAndTop, MatchSparkSemantics) {
  const Ints numbers = ints({5, 1, 4, 1, 3}, 3);
  EXPECT_EQ(show(numbers.take(3)), "[5,1,4]");
  EXPECT_EQ(show(numbers.top(3)), "[5,4,3]");
  EXPECT_EQ(show(numbers.take_ordered(3)), "[1,1,3]");
  EXPECT_EQ(show(numbers.take(99)), "[5,1,4,1,3]");
  EXPECT_EQ(show(numbers.top(99)), "[5,4,3,1,1]");
  EXPECT_EQ(show(numbers.take(0)) + show(numbers.take(-1)) + show(numbers.top(0)), "[][][]");
  const Ints permuted = count_to(1009, 4).map([](Int i) { return i * 500 % 1009; });
  EXPECT_EQ(show(permuted.top(3)) + show(permuted.take_ordered(3)), "[1008,1007,1006][0,1,2]");
}

TEST(MinMaxAndTop, AcceptCustomComparator) {
  const Words fruit = words({"fig", "banana", "pear", "apple"}, 3);
  const auto is_shorter = [](std::string_view a, std::string_view b) { return a.size() < b.size(); };
  EXPECT_EQ(show(fruit.top(2, is_shorter)), "[banana,apple]");
  EXPECT_EQ(fruit.min(is_shorter), "fig");
  EXPECT_EQ(fruit.max(), "pear");
}

TEST(Take, EvaluatesOnlyRequiredRecords) {
  const auto evaluations = ctx().long_accumulator();
  const Ints numbers = counted(ctx().range(1, 41, 1, 4), evaluations).map([](Int i) {
    if (i > 30) throw std::runtime_error("evaluated a record of the last partition");
    return i;
  });
  EXPECT_EQ(show(numbers.take(1)), "[1]");
  EXPECT_EQ(evaluations.value(), 1);
}

TEST(ToLocalIterator, FetchesOnePartitionAtATime) {
  const auto evaluations = ctx().long_accumulator();
  std::vector<Int> observed;
  for (const Int i : counted(ints({4, 5, 6}, 7), evaluations).to_local_iterator()) {
    observed.insert(observed.end(), {i, evaluations.value()});
  }
  EXPECT_EQ(show(observed), "[4,1,5,2,6,3]");
}

TEST(TaskException, ReportsCallSiteAndNextJobSucceeds) {
  const auto reject_seven = [](Int i) { return i != 7 ? i : throw std::runtime_error("invalid record 7"); };
  const auto [failing, line] = std::pair(count_to(10, 5).map(reject_seven), __LINE__);
  EXPECT_FAILS(failing.count(),
               "invalid record 7 (in map at actions_test.cpp:" + std::to_string(line) + ", partition 3)");
  EXPECT_EQ(count_to(10, 5).count(), 10);
}

TEST(Stats, MeanOfEmptyInputIsNan) {  // Spark returns 0, or throws if there are no partitions
  for (const auto& empty : {doubles({}, 3), ctx().empty_rdd<double>()}) {
    const rk::Stats stats = empty.stats();
    EXPECT_EQ(stats.count(), 0);
    EXPECT_EQ(show(std::vector{stats.mean(), stats.variance(), stats.min(), stats.max(), empty.sum()}),
              "[nan,nan,inf,-inf,0]");
  }
}

TEST(Sum, IsBitIdenticalAcrossRuns) {
  std::vector<double> terms(4000);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = 1 / static_cast<double>(i + 1);
  const auto cached = doubles(terms, 16).cache();
  const double first = cached.sum();
  EXPECT_NEAR(first, std::log(4000) + 0.5772156649015329 + 1 / 8000.0, 1e-8);
  for (int run = 0; run < 30; ++run) EXPECT_EQ(cached.sum(), first);
}

TEST(ExactSum, IsIndependentOfPartitioning) {  // Spark returns 1, 0 and 0
  for (const Int partitions : {1, 2, 3, 4, 9}) EXPECT_EQ(doubles({1e16, 1, -1e16, 1}, partitions).exact_sum(), 2);
}

TEST(Sum, OfIntegersIsExactOrThrows) {
  constexpr Int max_int = std::numeric_limits<Int>::max();
  EXPECT_EQ(ints({(Int{1} << 53) + 1}, 1).sum(), (Int{1} << 53) + 1);
  EXPECT_EQ(ints({max_int, max_int, -max_int, -5}, 2).sum(), max_int - 5);
  EXPECT_FAILS(ints({max_int, 1}, 2).sum(), "overflows a 64-bit integer");
  EXPECT_FAILS(ints({-max_int, -2}, 1).sum(), "overflows a 64-bit integer");
  for (const Int partitions : {1, 2}) {
    EXPECT_FAILS(ints({max_int, 1}, partitions).aggregate(Int{0}, std::plus(), std::plus()), "overflows");
  }
  const auto narrow = ctx().parallelize({INT_MAX, 1});
  EXPECT_EQ(narrow.sum(), Int{INT_MAX} + 1);
  EXPECT_FAILS(narrow.reduce(std::plus()), "overflows a 32-bit integer");
}

TEST(Variance, IsAccurateForLargeMean) {
  const auto shifted = doubles({1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4}, 2);
  EXPECT_EQ(shifted.mean(), 1e9 + 2.5);
  EXPECT_EQ(shifted.variance(), 1.25);
  EXPECT_EQ(shifted.pop_variance(), 1.25);
  EXPECT_EQ(shifted.stdev(), std::sqrt(1.25));
  EXPECT_EQ(shifted.pop_stdev(), std::sqrt(1.25));
  EXPECT_DOUBLE_EQ(shifted.sample_variance(), 5.0 / 3);
  EXPECT_DOUBLE_EQ(shifted.sample_stdev(), std::sqrt(5.0 / 3));
  EXPECT_EQ(show(std::vector{ints({5}, 2).variance(), ints({5}, 2).sample_variance()}), "[0,nan]");
}

TEST(MinMaxAndTop, OrderNanLastAtAnyPosition) {
  for (std::vector values{1.0, not_a_number, 3.0}; const Int partitions : {1, 1, 1, 3, 3, 3}) {
    std::ranges::rotate(values, values.begin() + 1);
    const auto numbers = doubles(values, partitions);
    const rk::Stats stats = numbers.stats();
    EXPECT_EQ(show(std::vector{numbers.min(), stats.min(), numbers.max(), stats.max()}), "[1,1,nan,nan]");
    EXPECT_EQ(show(numbers.top(2)), "[nan,3]");
  }
}

TEST(Histogram, MatchesSparkSemantics) {
  const auto format_histogram = [](const rk::Histogram& histogram) {
    return show(histogram.edges) + show(histogram.counts);
  };
  EXPECT_EQ(format_histogram(doubles({0, 1, 2, 3, 4}, 2).histogram(2)), "[0,2,4][2,3]");
  EXPECT_EQ(format_histogram(doubles({-1, 0, 5, 10, 11, not_a_number}, 2).histogram({0, 5, 10})), "[0,5,10][1,2]");
  EXPECT_EQ(format_histogram(doubles({3, 3, 3}, 2).histogram(4)), "[3,3][3]");
  EXPECT_FAILS(doubles({}, 2).histogram(2), "cannot choose edges");
  EXPECT_FAILS(doubles({1, not_a_number}, 2).histogram(2), "cannot choose edges");
  EXPECT_FAILS(doubles({1, infinity}, 2).histogram(2), "cannot choose edges");
  EXPECT_FAILS(doubles({1, 6}, 2).histogram(0), "bins");
  EXPECT_FAILS(doubles({1, 6}, 2).histogram(std::vector{1.0}), "two edges");
  EXPECT_FAILS(doubles({1, 6}, 2).histogram({10, 0, 5}), "increasing order");  // Spark returns counts
}

TEST(Accumulators, CountEachPartitionOnce) {  // Spark returns 20 whenever it computes twice
  const auto evaluations = ctx().long_accumulator();
  const Ints numbers = counted(count_to(10, 3), evaluations);
  EXPECT_EQ(evaluations.value(), 0);
  numbers.take(2);
  for (const auto level : {rk::StorageLevel::none, rk::StorageLevel::memory, rk::StorageLevel::none}) {
    EXPECT_EQ(numbers.persist(level).count() + numbers.count(), 20);
    EXPECT_EQ(evaluations.value(), 10);
  }
  EXPECT_EQ(numbers.repartition(2).union_with(numbers).count(), 20);
  EXPECT_EQ(evaluations.value(), 10);
  counted(numbers, evaluations).count();
  EXPECT_EQ(evaluations.value(), 20);
}

TEST(Accumulators, IgnoreUpdatesOfFailedTask) {
  const auto total = ctx().double_accumulator();
  const auto add = [](Int i, const rk::Accumulator<double>& sum, Int failing_record) {
    if (i == failing_record) throw std::runtime_error("invalid record");
    sum.add(0.5);
  };
  EXPECT_FAILS(count_to(10, 1).foreach (add, total, Int{5}), "invalid record");
  EXPECT_EQ(total.value(), 0);
  count_to(10, 3).foreach (add, total, Int{-1});
  total += 1;
  EXPECT_EQ(total.value(), 6);
}

TEST(Accumulators, AreIndependentWithinOnePipeline) {
  using Totals = std::vector<rk::Accumulator<Int>>;
  Totals totals;
  for (int i = 0; i < 9; ++i) totals.push_back(ctx().long_accumulator());
  const auto add = [](Int record, const Totals& all) {
    for (Int i = 0; i < std::ssize(all); ++i) all[i] += i;
    return record;
  };
  const Ints mapped = count_to(5000, 2).map(add, totals);
  mapped.map(add, totals).count();
  mapped.count();
  for (Int i = 0; i < std::ssize(totals); ++i) EXPECT_EQ(totals[i].value(), 2 * 5000 * i);
}

TEST(Accumulators, RejectUpdatesFromOtherThreads) {
  const auto add_from_other_thread = [](Int, const rk::Accumulator<Int>& sum) {
    std::async(std::launch::async, [&] { sum += 1; }).get();
  };
  EXPECT_FAILS(count_to(1, 1).foreach (add_from_other_thread, ctx().long_accumulator()), "own thread");
}

TEST(Accumulators, SupportCollectionsAndCustomMerge) {
  const auto observed = ctx().collection_accumulator<std::string>();
  const auto longest = ctx().accumulator(std::size_t{0}, [](std::size_t a, std::size_t b) { return std::max(a, b); });
  const auto record_words = [](rk::Records<std::string>& records, const auto& all, const auto& size) {
    for (const rk::Text word : records) {
      all.add(word);
      size.add(word.size());
    }
  };
  words({"a", "bbb", "cc", "d"}, 3).foreach_partition(record_words, observed, longest);
  EXPECT_EQ(show(observed.value()), "[a,bbb,cc,d]");
  EXPECT_EQ(longest.value(), 3);
  EXPECT_FAILS(rk::Accumulator<Int>().add(1), "default-constructed");
}

TEST(Broadcasts, AreKeptAliveByLineage) {  // Spark fails once a broadcast is destroyed
  using Names = std::unordered_map<Int, std::string>;
  auto names = ctx().broadcast(Names{{0, "zero"}, {1, "one"}});
  EXPECT_EQ(names.value().at(1), "one");
  const auto get_name = [](Int i, const rk::Broadcast<Names>& table) { return table->at(i); };
  const Words translated = ints({1, 0, 1}, 3).map(get_name, names).cache();
  EXPECT_EQ(show(translated), "[one,zero,one]");
  names = {};
  EXPECT_EQ(show(translated.unpersist()), "[one,zero,one]");
}

}  // namespace
