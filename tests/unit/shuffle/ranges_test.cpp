// Results and record order must not depend on the ranges of map tasks, or on the boundaries of batches and slices.
#include <gtest/gtest.h>

#include "unit/shuffle/fake_shuffle.hpp"

namespace rekindle::detail::fake {
namespace {

using Int = std::int64_t;
template <class K, class V>
using Partitions = std::vector<std::vector<std::pair<K, V>>>;

struct Workload {
  std::size_t record_count;
  Int key_count;
  PartitionId input_partitions;
  PartitionId output_partitions;
  std::uint32_t buckets_per_partition;
};

/// Many small partitions; enough buckets to be written by group; and more keys in one bucket than two tables hold.
constexpr std::array workloads{Workload{3000, 200, 40, 3, 4}, Workload{3000, 2000, 100, 5000, 1},
                               Workload{170'000, 1'000'000, 2, 1, 1}};

/// Assigns records to random partitions.
template <class K, class V>
Partitions<K, V> generate(const Workload& workload, auto make_record) {
  std::mt19937_64 random(workload.record_count);
  Partitions<K, V> partitions(workload.input_partitions);
  for (std::size_t index = 0; index < workload.record_count; ++index) {
    const Int key = static_cast<Int>(random() % workload.key_count);
    partitions[random() % partitions.size()].push_back(make_record(key, random));
  }
  return partitions;
}

template <class K>
Router<K> make_router(const Workload& workload) {
  return {make_hash_partitioning(workload.output_partitions), workload.buckets_per_partition};
}

/// Returns the result of `run`, and requires the same bytes of it under other schedules.
template <class Run>
auto run_under_schedules(std::uint64_t schedule_count, Run run) {
  auto first_result = run(Schedule(0));
  for (std::uint64_t seed = 1; seed < schedule_count; ++seed)
    EXPECT_TRUE(to_bytes(run(Schedule(seed))) == to_bytes(first_result)) << "seed " << seed;
  return first_result;
}

template <class K, class V, class F>
std::map<K, V> reduce_under_schedules(const Workload& workload, const Partitions<K, V>& input, F function) {
  using Steps = ReduceSteps<V, decltype(rekindle::bind(function))>;
  const std::vector<Block> stored = store_partitions(input);
  const auto records = run_under_schedules(workload.input_partitions == 2 ? 2 : 5, [&](Schedule schedule) {
    const auto shuffled =
        schedule.shuffle<std::pair<K, V>>(WriteCombiners<K, V, V, Steps>{{}, make_router<K>(workload)}, stored,
                                          workload.output_partitions, workload.buckets_per_partition);
    return schedule.read<std::pair<K, V>>(CombineAcross<K, V, V, Steps>{{}, workload.buckets_per_partition},
                                          {shuffled});
  });
  std::map<K, V> by_key(records.begin(), records.end());
  EXPECT_EQ(by_key.size(), records.size());
  return by_key;
}

/// The documented semantics: a sum within each partition, and then one of those in partition order.
template <class K, class V>
std::map<K, V> sum_sequentially(const Partitions<K, V>& input) {
  std::map<K, V> totals;
  for (const auto& partition : input) {
    std::unordered_map<K, V> sums;
    for (const auto& [key, value] : partition) sums[key] += value;
    for (const auto& [key, sum] : sums) totals[key] += sum;
  }
  return totals;
}

std::pair<Int, double> make_floating_record(Int key, std::mt19937_64& random) {
  return {key, std::exp(std::uniform_real_distribution(-20.0, 20.0)(random))};
}

TEST(MapRanges, DoNotChangeIntegerSums) {
  static_assert(is_exact_merge<Int, Function<CheckedPlus<Int, Int>>>);
  for (const Workload& workload : workloads) {
    const auto input =
        generate<Int, Int>(workload, [](Int key, auto& random) { return std::pair(key, random() % 99); });
    EXPECT_TRUE(reduce_under_schedules(workload, input, CheckedPlus<Int, Int>()) == sum_sequentially(input));
  }
}

TEST(MapRanges, DoNotChangeSumsOfKeysThatFillTablesBySize) {
  const Workload workload{6000, 5000, 6, 1, 1};
  const auto input = generate<std::string, unsigned>(
      workload, [](Int key, auto&) { return std::pair(std::to_string(key) + std::string(key % 7 * 1500, '.'), 1U); });
  EXPECT_TRUE(reduce_under_schedules(workload, input, std::plus<>()) == sum_sequentially(input));
}

TEST(MapRanges, DoNotChangeFloatingPointSums) {
  for (const Workload& workload : workloads) {
    const auto input = generate<Int, double>(workload, make_floating_record);
    EXPECT_TRUE(reduce_under_schedules(workload, input, std::plus<>()) == sum_sequentially(input));
  }
}

TEST(MapRanges, DoNotChangeAPartitionThatSkipsTheEagerTable) {
  // The first partition has so many keys that the second skips the eager table if it is in the same range.
  const Workload workload{.input_partitions = 2, .output_partitions = 1, .buckets_per_partition = 1};
  Partitions<Int, double> input(2);
  for (Int key = 0; key < 66'000; ++key) input[0].emplace_back(~key, 0.1);
  for (Int key = 0; key < 70'000; ++key) input[1].emplace_back(key, 0.3);
  EXPECT_TRUE(reduce_under_schedules(workload, input, std::plus<>()) == sum_sequentially(input));
}

TEST(MapRanges, DoNotChangeWhetherASignedSumOverflows) {
  using Byte = std::int8_t;
  const Workload workload{2000, 20, 10, 2, 2};
  auto input = generate<Int, Byte>(workload, [](Int key, auto& random) {
    return std::pair(key, static_cast<Byte>(static_cast<int>(random() % 128) * (key % 2 == 0 ? 1 : -1)));
  });
  for (std::size_t partition = 0; partition < workload.input_partitions; ++partition) {
    auto negated = input[partition];
    for (auto& [key, value] : negated) value = static_cast<Byte>(-value);
    input.push_back(negated);
  }
  input[0].emplace_back(3, 127);
  const auto sums = reduce_under_schedules(workload, input, CheckedPlus<Byte, Byte>());
  ASSERT_EQ(sums.size(), workload.key_count);
  for (const auto& [key, sum] : sums) EXPECT_EQ(sum, key == 3 ? 127 : 0);
  input[7].emplace_back(3, 1);
  EXPECT_THROW(reduce_under_schedules(workload, input, CheckedPlus<Byte, Byte>()), Error);
}

TEST(MapRanges, DoNotChangeSumsByIndex) {
  using Plus = Function<std::plus<>>;
  for (const Workload& workload : std::span(workloads).first(2)) {
    const auto input = generate<Int, double>(workload, make_floating_record);
    const auto layout = IndexBuckets::plan(workload.key_count, workload.output_partitions, sizeof(double));
    const auto sums = run_under_schedules(4, [&](Schedule schedule) {
      const auto shuffled =
          schedule.shuffle<std::pair<Int, double>>(WriteIndexed<Int, double, Plus>{layout, {}}, store_partitions(input),
                                                   workload.output_partitions, layout.buckets_per_partition);
      return schedule.read<double>(ReadIndexed<Int, double, Plus>{layout, {}, -1}, {shuffled});
    });
    std::vector<double> expected(workload.key_count, -1);
    for (const auto& [key, sum] : sum_sequentially(input)) expected[key] = sum;
    EXPECT_EQ(sums, expected);
  }
}

TEST(MapRanges, DoNotChangeASkewedJoin) {
  // Keys 0 and 1 each have too many right records for one fragment, and they alternate in runs.
  using Right = std::pair<Int, std::string>;
  const Workload workload{.output_partitions = 1, .buckets_per_partition = 1};
  Partitions<Int, std::string> right(6);
  std::vector<std::pair<Int, std::pair<Int, Int>>> expected;
  for (Int index = 0; index < 3000; ++index) {
    const Int key = index % 10 == 0 ? index : index / 70 % 2;
    right[index / 500].emplace_back(key, std::to_string(index) + std::string(4000, '.'));
    if (key < 2) expected.insert(expected.end(), {{key, {key, index}}, {key, {key + 2, index}}});
  }
  const std::vector<Block> stored_left = store_partitions(Partitions<Int, Int>{{{0, 0}, {1, 1}}, {{0, 2}, {1, 3}}});
  const std::vector<Block> stored_right = store_partitions(right);
  auto actual = run_under_schedules(6, [&](Schedule schedule) {
    using Spec = Join<Int, Int, std::string, JoinKind::inner>;
    const Router<Int> router = make_router<Int>(workload);
    const std::vector inputs{schedule.shuffle<std::pair<Int, Int>>(WriteBuckets<Int, Int>{router}, stored_left, 1, 1),
                             schedule.shuffle<Right>(WriteBuckets<Int, std::string>{router}, stored_right, 1, 1)};
    decltype(expected) records;
    for (const auto& [key, values] : schedule.read<Spec::Out>(Spec{{1, 0b11}}, inputs))
      records.push_back({key, {values.first, std::stol(values.second)}});
    return records;
  });
  std::ranges::sort(actual);
  std::ranges::sort(expected);
  EXPECT_TRUE(actual == expected);
}

TEST(MapOutput, IsReproducibleForAGivenRange) {
  using Steps = ReduceSteps<std::int8_t, Function<CheckedPlus<std::int8_t, std::int8_t>>>;
  const Workload workload{5000, 300, 4, 600, 1};
  StoredInputTask task({store_partitions(generate<Int, std::int8_t>(
      workload, [](Int key, auto& random) { return std::pair(key, static_cast<std::int8_t>(random())); }))});
  const auto write_all_partitions = [&](std::size_t batch_records) {
    task.batch_records = batch_records;
    FixedScopeSequence scopes(task, 0, workload.input_partitions);
    const WriteCombiners<Int, std::int8_t, std::int8_t, Steps> writer{{}, make_router<Int>(workload)};
    return concatenate_slices(writer.materialize_range(scopes));
  };
  const std::string expected = write_all_partitions(1024);
  ASSERT_FALSE(expected.empty());
  for (const std::size_t batch_records : {1, 7, 100}) EXPECT_TRUE(write_all_partitions(batch_records) == expected);
}

}  // namespace
}  // namespace rekindle::detail::fake
