#include <ranges>

#include "unit/api/support.hpp"

namespace {

std::vector<std::size_t> get_partition_sizes(const Ints& numbers) {
  std::vector<std::size_t> result;
  for (const auto& partition : numbers.glom().collect()) result.push_back(partition.size());
  return result;
}

TEST(Sources, SlicingMatchesSparkSemantics) {
  EXPECT_EQ(show_partitions(ints({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, 4)), "[0,1][2,3,4][5,6][7,8,9]");
  EXPECT_EQ(show_partitions(ints({1, 2}, 5)), "[][][1][][2]");
  EXPECT_FAILS(ints({1}, 0), "number of partitions");
  EXPECT_EQ(show_partitions(ctx().range(10, 0, -3, 3)), "[10][7][4,1]");
  EXPECT_EQ(show(ctx().range(3, 3)) + show(ctx().range(3, 0)), "[][]");
  EXPECT_FAILS(ctx().range(0, 10, 0), "step");
  EXPECT_EQ(show(ctx().parallelize({"a", "b"})), "[a,b]");
}

TEST(PerRecord, MapFilterAndFlatMap) {
  const Words lines = words({"to be", "", "or not"}, 2);
  const auto split = [](std::string_view line, rk::Emit<std::string>& emit) { rk::for_each_word(line, emit); };
  const Words all = lines.flat_map<std::string>(split);
  EXPECT_EQ(show(all), "[to,be,or,not]");
  EXPECT_EQ(show(all.filter([](auto word, const std::string& part) { return rk::contains(word, part); }, "t")),
            "[to,not]");
  EXPECT_EQ(show(all.key_by([](auto word) { return word.size(); })), "[(2,to),(2,be),(2,or),(3,not)]");
  EXPECT_EQ(show(count_to(4, 2).flat_map([](Int i) { return std::views::iota(Int{0}, i); })), "[0,0,1,0,1,2]");
  const auto half = [](Int i) { return i % 2 == 0 ? std::optional(i / 2) : std::nullopt; };
  EXPECT_EQ(show(count_to(7, 2).collect(half)), "[0,1,2,3]");
}

TEST(PerRecord, ReturnedViewOfParameterIsCopied) {
  const std::string tail(100, 'x');
  const auto drop_first = [](const std::string& word) { return std::string_view(word).substr(1); };
  EXPECT_EQ(words({"ab" + tail, "cd" + tail}, 1).map(drop_first).collect(), (std::vector{"b" + tail, "d" + tail}));
  const auto skip = [](const std::string& word, auto count) { return std::string_view(word).substr(count); };
  EXPECT_EQ(words({"ab" + tail, "cd" + tail}, 1).map(skip, 1).collect(), (std::vector{"b" + tail, "d" + tail}));
}

TEST(PerRecord, CapturesAreCopiedAtDefinition) {  // Spark returns [10,20] the second time
  Int factor = 1;
  const Ints scaled =
      ints({1, 2}, 2).map([factor](Int i, Int bound_factor) { return i * factor * bound_factor; }, factor);
  EXPECT_EQ(show(scaled), "[1,2]");
  factor = 10;
  EXPECT_EQ(show(scaled), "[1,2]");
}

TEST(PerPartition, FunctionsReturnOrEmit) {
  const auto total = [](rk::Records<Int>& records) {
    std::array<Int, 1> sum{};
    for (const Int i : records) sum[0] += i;
    return sum;
  };
  EXPECT_EQ(show(count_to(6, 3).map_partitions(total)), "[1,5,9]");
  const auto emit_with_index = [](std::size_t index, rk::Records<Int>& records, rk::Emit<Pair>& emit, Int offset) {
    for (const Int i : records) emit(Int(index + rk::this_partition()), i + offset);
  };
  EXPECT_EQ(show(count_to(3, 2).map_partitions_with_index<Pair>(emit_with_index, Int{10})), "[(0,10),(2,11),(2,12)]");
  const auto emit_many = [](rk::Records<Int>&, rk::Emit<Int>& emit) {
    for (Int i = 0; i < 20000; ++i) emit(i);
  };
  EXPECT_EQ(ints({}, 1).map_partitions<Int>(emit_many).collect(), count_to(20000, 1).collect());
}

TEST(Pipe, MatchesSparkSemantics) {
  EXPECT_EQ(show(words({"a", "b"}, 3).pipe("wc -l")), "[0,1,1]");
  EXPECT_FAILS(words({"a"}, 1).pipe("false").count(), "status 1");
  EXPECT_EQ(show(named({{"a", 1}}, 1).pipe("tr '\\t' \"$GLUE\"", {{"GLUE", "="}})), "[a=1]");
}

TEST(Zip, MatchesSparkSemantics) {
  EXPECT_EQ(show(count_to(3, 2).zip(ints({7, 8, 9}, 2))), "[(0,7),(1,8),(2,9)]");
  EXPECT_FAILS(count_to(6, 2).zip(count_to(6, 3)), "equal numbers of partitions");
  EXPECT_FAILS(count_to(4, 2).zip(count_to(5, 2)).count(),
               "zip: the left input of partition 1 ended after 2 records, but the right input has more");
  EXPECT_FAILS(count_to(4, 2).zip(count_to(1, 1).union_with(count_to(3, 1))).count(), "input of partition");
}

TEST(ZipPartitions, AcceptsTwoToFourInputs) {
  const auto sum_first_records = [](auto&... inputs) { return std::array{(*inputs.begin() + ...)}; };
  const Ints a = count_to(4, 2);
  const Ints b = ints({10, 20}, 2);
  EXPECT_EQ(show(a.zip_partitions(b, sum_first_records)), "[10,22]");
  EXPECT_EQ(show(a.zip_partitions(b, b, sum_first_records)), "[20,42]");
  EXPECT_EQ(show(a.zip_partitions(b, b, a, sum_first_records)), "[20,44]");
  EXPECT_FAILS(a.zip_partitions(count_to(4, 3), sum_first_records), "equal numbers of partitions");
}

TEST(UnionAndCartesian, MatchSparkSemantics) {
  EXPECT_EQ(show_partitions(ctx().union_all<Int>({ints({1, 2}, 2), ctx().empty_rdd<Int>(), ints({2}, 2)})),
            "[1][2][][2]");
  const auto product = ints({1, 2, 3}, 2).cartesian(words({"a", "b"}, 2));
  EXPECT_EQ(product.get_num_partitions(), 4);
  EXPECT_EQ(show(product), "[(1,a),(1,b),(2,a),(3,a),(2,b),(3,b)]");
  EXPECT_EQ(show(count_to(2, 2).cartesian(ctx().empty_rdd<std::string>())), "[]");
  const auto multiply = [](Pair pair) { return pair.first * pair.second; };
  EXPECT_EQ(count_to(4, 1).cartesian(count_to(2000, 1)).map(multiply).sum(), 6 * 1'999'000);
  EXPECT_EQ(count_to(2000, 1).cartesian(count_to(4, 1)).map(multiply).sum(), 6 * 1'999'000);
}

TEST(Coalesce, MatchesSparkSemantics) {
  EXPECT_EQ(show_partitions(count_to(10, 5).coalesce(2)), "[0,1,2,3][4,5,6,7,8,9]");
  EXPECT_EQ(count_to(10, 2).coalesce(5).get_num_partitions(), 2);
  EXPECT_EQ(show(get_partition_sizes(count_to(10, 2).coalesce(5, true))), "[2,2,2,2,2]");
  EXPECT_FAILS(count_to(10, 2).coalesce(0), "number of partitions");
}

TEST(Repartition, BalancesPartitionSizes) {  // Spark returns sizes 2,4,2,2 and 2,0,2,0,1,1,1,1
  EXPECT_EQ(show_partitions(count_to(10, 2).repartition(4)), "[0,4,7][1,8][2,5,9][3,6]");
  EXPECT_EQ(show(get_partition_sizes(count_to(8, 8).repartition(8))), "[1,1,1,1,1,1,1,1]");
  EXPECT_EQ(show_partitions(ctx().empty_rdd<Int>().repartition(2)), "[][]");
}

TEST(ZipWithIndex, MatchesSparkSemantics) {
  const Words letters = words({"a", "b", "c", "d", "e"}, 3);
  EXPECT_EQ(show(letters.zip_with_index()), "[(a,0),(b,1),(c,2),(d,3),(e,4)]");
  EXPECT_EQ(show(letters.zip_with_unique_id()), "[(a,0),(b,1),(c,4),(d,2),(e,5)]");
}

TEST(PrefixSumAndSliding, SpanEmptyPartitions) {
  for (const Int partitions : {1, 2, 5, 13}) {
    const Ints numbers = ctx().range(1, 8, 1, partitions);
    EXPECT_EQ(show(numbers.prefix_sum()), "[1,3,6,10,15,21,28]");
    EXPECT_EQ(show(numbers.sliding(5)), "[[1,2,3,4,5],[2,3,4,5,6],[3,4,5,6,7]]");
    EXPECT_EQ(show(numbers.sliding(2, 2)), "[[1,2],[3,4],[5,6]]");
    EXPECT_EQ(show(numbers.sliding(1, 3)), "[[1],[4],[7]]");
    EXPECT_EQ(show(numbers.sliding(8)) + show(numbers.sliding(INT64_MAX, INT64_MAX)), "[][]");
    const Words letters = words({"a", "b", "c"}, partitions);
    EXPECT_EQ(show(letters.prefix_sum()), "[a,ab,abc]");
    EXPECT_EQ(show(letters.sliding(2)), "[[a,b],[b,c]]");
  }
  EXPECT_FAILS(count_to(3, 1).sliding(0), "at least 1");
}

TEST(LazyEvaluation, NoJobRunsBeforeAnAction) {  // Spark runs a job for a sort and for zipWithIndex
  const std::uint64_t jobs = ctx().metrics().jobs;
  const Pairs numbered = count_to(100, 4).sort(false).prefix_sum().zip_with_index();
  const auto windows = count_to(100, 4).sliding(2);
  EXPECT_EQ(ctx().metrics().jobs, jobs);
  EXPECT_EQ(numbered.collect().back(), Pair(4950, 99));
}

TEST(Sample, RespectsAndValidatesFraction) {
  const Ints numbers = count_to(100, 4);
  EXPECT_EQ(numbers.sample(false, 0).count(), 0);
  EXPECT_EQ(numbers.sample(false, 1).collect(), numbers.collect());
  EXPECT_FAILS(numbers.sample(false, 1.5), "fraction");
  EXPECT_FAILS(numbers.sample(false, -0.1), "fraction");
  EXPECT_FAILS(numbers.sample(true, not_a_number), "fraction");
  // Within five standard deviations.
  EXPECT_NEAR(count_to(10000, 4).sample(false, 0.1, 1).count(), 1000, 150);
  EXPECT_NEAR(count_to(10000, 4).sample(true, 2.5, 1).count(), 25000, 790);
}

TEST(Sample, IsDeterministicForOneSeed) {
  const auto draw_sample = [](std::uint64_t seed) { return count_to(200, 2).sample(false, 0.3, seed).collect(); };
  EXPECT_EQ(draw_sample(42), draw_sample(42));
  EXPECT_NE(draw_sample(42), draw_sample(43));
}

TEST(TakeSample, ReturnsRequestedCount) {
  auto all = ints({1, 2, 3}, 2).take_sample(false, 5);
  std::ranges::sort(all);
  EXPECT_EQ(show(all), "[1,2,3]");
  EXPECT_EQ(ints({1, 2, 3}, 2).take_sample(true, 5).size(), 5);
  EXPECT_EQ(ints({}, 2).take_sample(true, 5).size(), 0);
  EXPECT_FAILS(ints({1}, 1).take_sample(false, -1), "negative");
  const auto half = count_to(1000, 7).take_sample(false, 500, 3);
  EXPECT_EQ(std::set(half.begin(), half.end()).size(), 500);
  EXPECT_FALSE(std::ranges::is_sorted(half));
  EXPECT_NEAR(std::ranges::count_if(half, [](Int i) { return i < 500; }), 250, 40);
}

TEST(RandomSplit, AssignsEachRecordOnce) {
  const auto parts = count_to(1000, 4).random_split({3, 0, 1}, 7);
  EXPECT_NEAR(parts[0].count(), 750, 69);
  EXPECT_EQ(parts[1].count(), 0);
  EXPECT_EQ(ctx().union_all(parts).sort().collect(), count_to(1000, 1).collect());
  EXPECT_FAILS(count_to(1, 1).random_split({0, 0}), "weights");
}

TEST(Persistence, LevelChangesOnlyAfterUnpersist) {
  const Ints numbers = count_to(5, 2).persist(rk::StorageLevel::disk);
  EXPECT_EQ(numbers.get_storage_level(), rk::StorageLevel::disk);
  EXPECT_EQ(show(numbers), "[0,1,2,3,4]");
  EXPECT_FAILS(numbers.cache(), "another storage level");
  EXPECT_EQ(numbers.unpersist().cache().get_storage_level(), rk::StorageLevel::memory);
}

TEST(Persistence, LocalCheckpointComputesOnceEvenAfterAnAction) {
  const Ints times =
      count_to(10, 3).map([](Int) { return Int{std::chrono::steady_clock::now().time_since_epoch().count()}; });
  const auto before = times.collect();
  const auto kept = times.local_checkpoint().collect();
  EXPECT_NE(kept, before);
  EXPECT_EQ(times.collect(), kept);
}

TEST(Persistence, ShuffleIsReusedUntilCleaned) {
  const Ints repartitioned = count_to(6, 2).repartition(2).repartition(1);
  const auto collect_and_count_shuffles = [&] {
    const std::uint64_t before = ctx().metrics().shuffles;
    EXPECT_EQ(show(repartitioned), "[0,2,4,1,3,5]");
    return ctx().metrics().shuffles - before;
  };
  EXPECT_EQ(collect_and_count_shuffles(), 2);
  EXPECT_EQ(collect_and_count_shuffles(), 0);
  repartitioned.cache().clean_shuffle_dependencies();
  EXPECT_EQ(collect_and_count_shuffles(), 2);
  repartitioned.clean_shuffle_dependencies();
  EXPECT_EQ(collect_and_count_shuffles(), 0);
}

TEST(EvaluationOrder, ReceiverIsEvaluatedBeforeArguments) {  // node ids determine the merge order of accumulators
  const Ints both = count_to(1, 1).union_with(count_to(2, 1));
  const auto parents = both.dependencies();
  ASSERT_EQ(parents.size(), 2);
  EXPECT_LT(parents[0].id, parents[1].id);
}

TEST(Inspection, DescribesTheLineage) {
  const Ints source = count_to(5, 2).set_name("numbers").cache();
  const Ints repartitioned = source.repartition(3);
  EXPECT_EQ(source.name() + show(repartitioned.partitions()), "numbers[0,1,2]");
  EXPECT_EQ(&repartitioned.context(), &ctx());
  EXPECT_TRUE(source.dependencies().empty());
  ASSERT_EQ(repartitioned.dependencies().size(), 1);
  EXPECT_EQ(repartitioned.dependencies()[0].id, source.id());
  EXPECT_TRUE(repartitioned.dependencies()[0].shuffled);
  EXPECT_FALSE(source.coalesce(1).dependencies().at(0).shuffled);
  const std::string text = repartitioned.to_debug_string();
  EXPECT_TRUE(text.starts_with("(3) repartition") && rk::contains(text, "\n  (2) numbers")) << text;
  EXPECT_TRUE(text.ends_with("[memory]\n")) << text;
}

TEST(InvalidUsage, RddsWorkOnlyOnTheDriver) {
  EXPECT_FAILS(Ints().count(), "default-constructed");
  struct SinglePartition {
    std::size_t partitions() const { return 1; }
    std::size_t operator()(Int) const { return 0; }
  };
  const auto add_node_in_task = [](Int) { return rk::Partitioner<Int>(SinglePartition{}).partitions(); };
  EXPECT_FAILS(count_to(1, 1).map(add_node_in_task).count(), "only by the driver");
  EXPECT_FAILS(rk::this_partition(), "inside a task");
}

}  // namespace
