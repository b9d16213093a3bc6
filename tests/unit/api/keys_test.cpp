#include <climits>

#include "unit/api/support.hpp"

namespace {

rk::Rdd<Named> make_left() { return named({{"a", 1}, {"a", 2}, {"b", 3}}, 2); }
rk::Rdd<Named> make_right() { return named({{"a", 8}, {"a", 9}, {"c", 7}}, 3); }

Pairs make_hash_partitioned(Int partitions) { return modulo_keys(count_to(20, 2), 10).partition_by(partitions); }

/// Returns the kind of partitioner and the partition count, as "hash 3", "other 3" or "none 3".
template <class T>
std::string describe_partitioning(const rk::Rdd<T>& rdd) {
  const auto partitioner = rdd.partitioner();
  return (!partitioner             ? "none "
          : partitioner->is_hash() ? "hash "
                                   : "other ") +
         std::to_string(rdd.get_num_partitions());
}

const auto rekey = [](rk::Records<Pair>& records, rk::Emit<Pair>& emit, bool uses_constant_key) {
  for (const auto& [key, value] : records) emit(uses_constant_key ? 7 : key, value);
};

TEST(SetOperations, MatchSparkSemantics) {
  const Ints numbers = ints({1, 1, 2, 2, 3}, 2);
  EXPECT_EQ(show_sorted(numbers.subtract(ints({2}, 1))), "[1,1,3]");
  EXPECT_EQ(show_sorted(numbers.intersection(ints({2, 2, 4}, 3))), "[2]");
  EXPECT_EQ(show_sorted(numbers.distinct()), "[1,2,3]");
  EXPECT_EQ(numbers.distinct(5).get_num_partitions(), 5);
  EXPECT_EQ(show(numbers.count_by_value()), "[(1,2),(2,2),(3,1)]");
  EXPECT_EQ(show_sorted(numbers.group_by([](Int i) { return i % 2; })), "[(0,[2,2]),(1,[1,1,3])]");
  EXPECT_EQ(show(ctx().empty_rdd<Int>().distinct().subtract(numbers).sort()), "[]");
}

TEST(CountApproxDistinct, IsWithinErrorBound) {
  const Pairs duplicated = modulo_keys(count_to(6000, 3).union_with(count_to(6000, 2)), 2);
  EXPECT_NEAR(duplicated.values().count_approx_distinct(0.02), 6000, 4 * 0.02 * 6000);
  const auto by_key = duplicated.union_with(pairs({{5, 1}, {5, 1}}, 1)).count_approx_distinct_by_key(0.02).collect();
  ASSERT_EQ(by_key.size(), 3);
  for (const auto& [key, estimate] : by_key) EXPECT_NEAR(estimate, key == 5 ? 1 : 3000, key == 5 ? 0 : 240);
  EXPECT_FAILS(duplicated.values().count_approx_distinct(0), "relative");
}

TEST(CountApproxDistinct, EstimateByKeyEqualsEstimateOfItsValues) {
  constexpr double relative_sd = 0.005;  // only 32 keys of a partition get a sketch at this precision
  const Pairs input = modulo_keys(count_to(20000, 3).union_with(count_to(9000, 2)), 100);
  for (const Pairs& source : {input, input.partition_by(4)}) {
    const auto estimates = source.count_approx_distinct_by_key(relative_sd).collect_as_map();
    ASSERT_EQ(estimates.size(), 100);
    for (const auto& [key, estimate] : estimates) EXPECT_NEAR(estimate, 200, 4);
    for (const Int key : {0, 31, 32, 99})
      EXPECT_EQ(estimates.at(key), ctx().range(key, 20000, 100).count_approx_distinct(relative_sd));
  }
}

TEST(FoldByKey, AppliesZeroPerKeyAndPartition) {
  for (const auto& [partitions, expected] : {std::pair(1, "[(1,13)]"), {2, "[(1,23)]"}, {8, "[(1,23)]"}}) {
    EXPECT_EQ(show(pairs({{1, 1}, {1, 2}}, partitions).fold_by_key(10, std::plus())), expected);
  }
}

TEST(CombineByKey, FoldsInInputOrder) {
  const Pairs digits = pairs({{1, 1}, {2, 2}, {1, 3}, {1, 4}, {1, 5}, {2, 6}}, 2);
  const auto create = [](Int digit) { return std::to_string(digit); };
  const auto add = [](std::string& text, Int digit) { text += std::to_string(digit); };
  const auto merge = [](const std::string& left, const std::string& right) { return left + '|' + right; };
  EXPECT_EQ(show_sorted(digits.combine_by_key(create, add, merge)), "[(1,13|45),(2,2|6)]");
  EXPECT_EQ(show_sorted(digits.aggregate_by_key(std::string("."), add, merge)), "[(1,.13|.45),(2,.2|.6)]");
  EXPECT_EQ(show(digits.reduce_by_key_locally(std::plus())), "[(1,13),(2,8)]");
  EXPECT_FAILS(pairs({{1, LLONG_MAX}, {1, 1}}, 2).reduce_by_key(std::plus()).count(), "overflows");
  EXPECT_FAILS(pairs({{1, LLONG_MAX}}, 1).aggregate_by_key(Int{1}, std::plus(), std::plus()).count(), "overflows");
}

TEST(ReduceByKey, HandlesMoreKeysThanTableCapacity) {
  for (const Int keys : {70'000, 140'000}) {  // with the latter, the eager table is flushed before its keys recur
    const auto sums = modulo_keys(count_to(2 * keys, 1), keys).reduce_by_key(std::plus()).collect();
    EXPECT_EQ(sums.size(), keys);
    EXPECT_TRUE(std::ranges::all_of(sums, [keys](Pair sum) { return sum.second == 2 * sum.first + keys; }));
  }
}

TEST(ReduceByKey, SignedSumOverflowsOnlyIfItsTotalDoes) {
  for (const Int partitions : {1, 2, 5}) {
    const Pairs terms = pairs({{1, LLONG_MAX}, {1, LLONG_MAX}, {1, 5}, {1, -LLONG_MAX}, {1, -LLONG_MAX}}, partitions);
    EXPECT_EQ(show(terms.reduce_by_key(std::plus())), "[(1,5)]");
    EXPECT_EQ(show(terms.partition_by(2).reduce_by_key(std::plus())), "[(1,5)]");
    EXPECT_EQ(show(terms.reduce_to_index(2, std::plus())), "[0,5]");
    const Pairs too_small = pairs({{1, LLONG_MIN}, {1, 1}, {1, -2}}, partitions);
    EXPECT_FAILS(too_small.reduce_by_key(std::plus()).count(), "overflows a 64-bit");
    EXPECT_FAILS(too_small.partition_by(2).reduce_by_key(std::plus()).count(), "overflows a 64-bit");
    EXPECT_FAILS(too_small.reduce_to_index(2, std::plus()).count(), "overflows a 64-bit");
  }
}

TEST(ReduceToIndex, ProducesOneValuePerIndex) {
  const Pairs entries = pairs({{3, 1}, {0, 2}, {3, 4}}, 2);
  EXPECT_EQ(show_partitions(entries.reduce_to_index(5, std::plus(), -1)), "[2][-1][-1][5][-1]");
  EXPECT_EQ(show_partitions(entries.reduce_to_index(5, std::plus(), -1, 2)), "[2,-1][-1,5,-1]");
  EXPECT_EQ(show_partitions(entries.reduce_to_index(4, std::plus(), 0, 6)), "[][2][0][][0][5]");
  EXPECT_FAILS(entries.reduce_to_index(3, std::plus()).count(), "the key 3 is outside the index range [0, 3)");
  EXPECT_FAILS(pairs({{-1, 1}}, 1).reduce_to_index(3, std::plus()).count(), "the key -1 ");
  // Too many indices to combine before the shuffle.
  const Ints sparse = pairs({{2'199'999, 1}, {7, 2}, {7, 3}}, 2).reduce_to_index(2'200'000, std::plus());
  EXPECT_EQ(show(sparse.take(9)), "[0,0,0,0,0,0,0,5,0]");
}

TEST(PairTransformations, ProjectAndMapValues) {
  EXPECT_EQ(show(make_left().keys()) + show(make_left().values()), "[a,a,b][1,2,3]");
  EXPECT_EQ(show(make_left().map_values([](Int i, Int add) { return i + add; }, Int{10})), "[(a,11),(a,12),(b,13)]");
  EXPECT_EQ(show(make_left().flat_map_values([](Int i) { return std::vector<Int>(i - 1, i); })), "[(a,2),(b,3),(b,3)]");
}

TEST(PairActions, MatchSparkSemantics) {
  EXPECT_EQ(show(make_left().collect_as_map()), "[(a,2),(b,3)]");
  EXPECT_EQ(show(make_left().lookup("a")) + show(make_left().lookup("z")), "[1,2][]");
  EXPECT_EQ(show(make_left().count_by_key()), "[(a,2),(b,1)]");
}

TEST(CollectAsMap, KeepsLastValueOfEachKey) {
  std::vector<Named> records;
  std::map<std::string, Int> last;
  rk::Random random(1);
  for (Int i = 0; i < 20000; ++i) {
    records.emplace_back(std::string(random.uniform_integer(20), 'k') + std::to_string(random.uniform_integer(300)), i);
    last[records.back().first] = i;
  }
  EXPECT_EQ(named(records, 5).collect_as_map(), last);
  EXPECT_TRUE(named({}, 2).collect_as_map().empty());
}

TEST(Lookup, ReadsOnePartition) {
  const Pairs partitioned = make_hash_partitioned(7);
  partitioned.count();
  const std::uint64_t tasks = ctx().metrics().tasks;
  EXPECT_EQ(show(partitioned.lookup(4)), "[4,14]");
  EXPECT_EQ(ctx().metrics().tasks - tasks, 1);
  EXPECT_EQ(show(partitioned.sort_by_key(false).lookup(4)), "[4,14]");
}

TEST(SampleByKey, UsesFractionOfEachKey) {
  const Pairs input = modulo_keys(count_to(3000, 4), 3);
  const auto count_keys = [](const Pairs& sample) { return sample.count_by_key(); };
  const auto approximate_counts = count_keys(input.sample_by_key(false, {{0, 0}, {1, 1}, {2, 0.5}}));
  EXPECT_FALSE(approximate_counts.contains(0));
  EXPECT_EQ(approximate_counts.at(1), 1000);
  EXPECT_NEAR(approximate_counts.at(2), 500, 80);
  EXPECT_EQ(show(count_keys(input.sample_by_key_exact(false, {{0, 0}, {1, 1}, {2, 0.0101}}))), "[(1,1000),(2,11)]");
  EXPECT_EQ(show(count_keys(input.sample_by_key_exact(true, {{0, 2}, {1, 0.5}, {2, 0}}))), "[(0,2000),(1,500)]");
  EXPECT_FAILS(input.sample_by_key(false, {{0, 1}, {1, 1}}).count(), "for the key 2");
}

TEST(SampleByKey, IsExactForManyKeys) {
  std::unordered_map<Int, double> fractions;
  std::map<Int, std::size_t> expected;
  for (Int key = 0; key < 6000; ++key) {  // the last thousand have no records
    fractions[key] = static_cast<double>(key % 5) / 4;
    if (key < 5000 && key % 5 != 0) expected[key] = 2 * (key % 5);
  }
  const Pairs eight_per_key = modulo_keys(count_to(40000, 13), 5000);
  for (const bool with_replacement : {false, true})
    EXPECT_EQ(eight_per_key.sample_by_key_exact(with_replacement, fractions).count_by_key(), expected);
}

TEST(Joins, MatchSparkSemantics) {
  const std::string matches = "[(a,(1,8)),(a,(1,9)),(a,(2,8)),(a,(2,9))";
  EXPECT_EQ(show_sorted(make_left().join(make_right())), matches + "]");
  EXPECT_EQ(show_sorted(make_left().left_outer_join(make_right())), matches + ",(b,(3,none))]");
  EXPECT_EQ(show_sorted(make_left().right_outer_join(make_right())), matches + ",(c,(none,7))]");
  EXPECT_EQ(show_sorted(make_left().full_outer_join(make_right())), matches + ",(b,(3,none)),(c,(none,7))]");
  EXPECT_EQ(show_sorted(make_left().subtract_by_key(make_right())), "[(b,3)]");
  EXPECT_EQ(show_sorted(make_left().left_outer_join(ctx().empty_rdd<Named>())),
            "[(a,(1,none)),(a,(2,none)),(b,(3,none))]");
}

TEST(SkewJoin, MatchesSparkSemanticsOfJoin) {
  const std::string matches = "[(a,(1,8)),(a,(1,9)),(a,(2,8)),(a,(2,9))";
  EXPECT_EQ(show_sorted(make_left().skew_join(make_right())), matches + "]");
  EXPECT_EQ(show_sorted(make_left().left_outer_skew_join(make_right(), 50)), matches + ",(b,(3,none))]");
  EXPECT_EQ(show_sorted(ctx().empty_rdd<Named>().skew_join(make_right())), "[]");
  EXPECT_EQ(describe_partitioning(make_left().partition_by(4).skew_join(make_right())), "none 4");
  EXPECT_FAILS(make_left().skew_join(make_right(), 0), "the number of partitions");
}

TEST(SkewJoin, BalancesFrequentKeys) {
  // Key 0 has half of the left records and key 1 a quarter. Each key below 3,000 has two right records.
  const auto get_key = [](Int i) { return i % 2 == 0 ? 0 : i % 4 == 1 ? 1 : i; };
  std::vector<std::pair<Int, Pair>> expected;
  for (Int i = 0; i < 4000; ++i) {
    if (get_key(i) >= 3000) continue;
    for (const Int right : {get_key(i), get_key(i) + 3000}) expected.emplace_back(get_key(i), Pair(i, right));
  }
  std::vector<std::pair<Int, Pair>> actual;
  const auto joined = count_to(4000, 5).key_by(get_key).skew_join(modulo_keys(count_to(6000, 3), 3000), 16);
  for (const auto& partition : joined.glom().collect()) {
    EXPECT_LT(partition.size(), 2 * expected.size() / 16);
    actual.append_range(partition);
  }
  std::ranges::sort(expected);
  std::ranges::sort(actual);
  EXPECT_TRUE(actual == expected);
}

TEST(Cogroup, MatchesSparkSemantics) {
  EXPECT_EQ(show_sorted(make_left().cogroup(make_right())), "[(a,([1,2],[8,9])),(b,([3],[])),(c,([],[7]))]");
  EXPECT_EQ(show_sorted(make_left().group_with(make_right())), show_sorted(make_left().cogroup(make_right())));
  const auto d = named({{"d", 0}}, 1);
  EXPECT_EQ(show_sorted(d.cogroup(d, make_left(), 2)), "[(a,([],[],[1,2])),(b,([],[],[3])),(d,([0],[0],[]))]");
  EXPECT_EQ(show_sorted(d.cogroup(d, d, named({{"d", 5}}, 2))), "[(d,([0],[0],[0],[5]))]");
  const auto concatenate_group = [](std::string_view key, rk::Records<Int>& values) {
    std::string text(key);
    for (const Int value : values) text += std::to_string(value);
    return text;
  };
  EXPECT_EQ(show_sorted(make_left().map_groups(concatenate_group)), "[(a,a12),(b,b3)]");
}

TEST(Sort, IsStable) {
  const Pairs mixed = pairs({{2, 1}, {1, 2}, {2, 3}, {1, 4}, {2, 5}, {1, 6}}, 3);
  EXPECT_EQ(show(mixed.sort_by_key().values()), "[2,4,6,1,3,5]");
  EXPECT_EQ(show(mixed.sort_by_key(false).values()), "[1,3,5,2,4,6]");
  EXPECT_EQ(show(count_to(6, 2).sort_by([](Int i) { return i % 3; }, false, 5)), "[2,5,1,4,0,3]");
  const auto sorted = modulo_keys(count_to(20000, 5), 7).sort_by_key().collect();
  EXPECT_TRUE(sorted.size() == 20000 && std::ranges::is_sorted(sorted));
}

TEST(Sort, KeepsEqualKeysInOnePartitionAndRangeFilterIsInclusive) {
  EXPECT_TRUE(
      rk::contains(show_partitions(modulo_keys(count_to(6, 3), 1).sort_by_key(true, 4).values()), "[0,1,2,3,4,5]"));
  EXPECT_EQ(show(modulo_keys(ctx().range(1, 7), 9).sort_by_key().filter_by_range(2, 4).keys()), "[2,3,4]");
}

TEST(Sort, DetectsSingleInversionAtAnyPosition) {
  for (const Int position : {1, 255, 256, 512, 1023, 1024, 1025, 2048, 2999}) {
    const Pairs input = count_to(3000, 1).map([position](Int i) { return Pair(i == position ? -1 : 0, i); });
    EXPECT_EQ(input.repartition_and_sort_within_partitions(1).first(), Pair(-1, position));
    EXPECT_EQ(input.sort_by_key(false).collect().back(), Pair(-1, position));
  }
}

TEST(Sort, WithinPartitionsEqualsStableSortOfEachPartition) {
  const Pairs input = modulo_keys(ctx().range(59, -1, -1, 4), 20);
  auto expected = input.partition_by(3).glom().collect();
  for (auto& partition : expected) std::ranges::stable_sort(partition, {}, &Pair::first);
  EXPECT_EQ(input.repartition_and_sort_within_partitions(3).glom().collect(), expected);
  EXPECT_EQ(input.partition_by(3).repartition_and_sort_within_partitions(3).glom().collect(), expected);
}

TEST(FloatingKeys, SignedZerosAreEqualAndAllNansAreEqual) {  // Spark's result depends on operation and partitioning
  for (const Int partitions : {1, 4}) {
    const auto keys = doubles({0.0, not_a_number, -0.0, -not_a_number}, partitions);
    const auto keyed = keys.zip_with_index();
    EXPECT_EQ(show_sorted(keys.distinct()), "[0,nan]");
    EXPECT_EQ(show(keys.count_by_value()), "[(0,2),(nan,2)]");
    EXPECT_EQ(show_sorted(keyed.reduce_by_key(std::plus())), "[(0,2),(nan,4)]");
    EXPECT_EQ(show_sorted(keyed.group_by_key()), "[(0,[0,2]),(nan,[1,3])]");
    EXPECT_EQ(keyed.join(keyed).count(), 8);
    EXPECT_EQ(show(doubles({not_a_number, 1, 0.0, -0.0, -infinity, infinity}, partitions).sort()),
              "[-inf,-0,0,1,inf,nan]");
  }
}

TEST(Partitioner, IsPreservedByUnionOnlyIfAllAreEqual) {
  EXPECT_EQ(describe_partitioning(make_hash_partitioned(3).union_with(make_hash_partitioned(3))), "hash 3");
  EXPECT_EQ(describe_partitioning(make_hash_partitioned(3).union_with(make_hash_partitioned(4))), "none 7");
  EXPECT_EQ(describe_partitioning(make_hash_partitioned(3).union_with(pairs({}, 2))), "none 5");
  EXPECT_EQ(describe_partitioning(make_hash_partitioned(3).union_with(ctx().empty_rdd<Pair>())), "hash 3");
  EXPECT_EQ(show(make_hash_partitioned(3).union_with(make_hash_partitioned(3)).lookup(1)), "[1,11,1,11]");
}

TEST(Partitioner, IsPreservedAsInSpark) {
  const Pairs p = make_hash_partitioned(3);
  const auto by_name = make_left().partition_by(3);
  for (const std::string& kept :
       {describe_partitioning(p.filter([](Pair) { return true; })), describe_partitioning(p.map_values(std::negate())),
        describe_partitioning(p.flat_map_values([](Int i) { return std::array{i}; })),
        describe_partitioning(p.sample(false, 0.5)), describe_partitioning(p.sample_by_key(false, {})),
        describe_partitioning(p.random_split({1, 1})[0]), describe_partitioning(p.distinct()),
        describe_partitioning(p.reduce_by_key(std::plus())), describe_partitioning(p.group_by_key()),
        describe_partitioning(by_name.join(make_right())), describe_partitioning(by_name.cogroup(make_right())),
        describe_partitioning(by_name.subtract_by_key(make_right())),
        describe_partitioning(p.map_partitions<Pair>(rekey, rk::preserves_partitioning, false)),
        describe_partitioning(p.zip_partitions<Pair>(p, [](auto&, auto&, auto&) {}, rk::preserves_partitioning))}) {
    EXPECT_EQ(kept, "hash 3");
  }
  EXPECT_EQ(p.union_with(p).distinct().count(), 20);
}

TEST(Partitioner, IsDroppedAsInSpark) {
  const Pairs p = make_hash_partitioned(3);
  for (const std::string& dropped :
       {describe_partitioning(p.map(std::identity())),
        describe_partitioning(p.flat_map([](Pair pair) { return std::array{pair}; })),
        describe_partitioning(p.map_partitions<Pair>(rekey, false)), describe_partitioning(modulo_keys(p.keys(), 5)),
        describe_partitioning(p.coalesce(3)), describe_partitioning(p.repartition(3)),
        describe_partitioning(p.zip_with_index()), describe_partitioning(p.subtract(p)),
        describe_partitioning(p.intersection(p)),
        describe_partitioning(p.sort_by([](Pair pair) { return pair.second; }))}) {
    EXPECT_EQ(dropped, "none 3");
  }
  EXPECT_EQ(describe_partitioning(p.sort_by_key()), "other 3");
}

TEST(Partitioner, CopartitionedInputsAreNotShuffled) {
  EXPECT_EQ(describe_partitioning(make_left().partition_by(3).join(make_right().partition_by(4))), "hash 4");
  const auto left = make_left().partition_by(5).cache();
  const auto right = make_right().partition_by(rk::HashPartitioner{5}).cache();
  const Pairs partitioned = make_hash_partitioned(3);
  left.count();
  right.count();
  partitioned.count();
  const rk::Metrics before = ctx().metrics();
  EXPECT_EQ(left.join(right).count(), 4);
  EXPECT_EQ(partitioned.reduce_by_key(std::plus()).count(), 10);
  EXPECT_EQ(ctx().metrics().shuffles, before.shuffles);
  EXPECT_EQ(ctx().metrics().exchanged_bytes, before.exchanged_bytes);
}

TEST(Partitioner, ViolatedPreservesPartitioningFailsTheJob) {  // Spark returns the key twice
  const auto reduce_rekeyed = [](bool uses_constant_key) {
    return make_hash_partitioned(3)
        .map_partitions<Pair>(rekey, rk::preserves_partitioning, uses_constant_key)
        .reduce_by_key(std::plus());
  };
  EXPECT_EQ(reduce_rekeyed(false).count(), 10);
  EXPECT_FAILS(reduce_rekeyed(true).count(), "preserves_partitioning: the function produced a key of partition");
}

TEST(Partitioner, BalancesKeysWithCommonFactor) {  // Spark returns sizes 100,0,0,0
  const Ints keys = ctx().range(0, 400, 4).union_with(ints({-4, -1, INT_MIN}, 1));
  const auto partitions = modulo_keys(keys, LLONG_MAX).partition_by(4).glom().collect();
  for (std::size_t p = 0; p < 4; ++p) {
    EXPECT_NEAR(partitions[p].size(), 26, 15);
    for (const Pair& pair : partitions[p]) EXPECT_EQ(rk::HashPartitioner{4}.get_partition(pair.first), p);
  }
}

}  // namespace
