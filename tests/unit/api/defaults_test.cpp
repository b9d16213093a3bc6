// The default partition counts, and the operations that must stay cheap with many partitions.
#include "unit/api/support.hpp"
#include "unit/io/directory_test.hpp"

namespace {

using Defaults = DirectoryTest;

/// Partitions 100 and 101 of 200 have a record of 100 kB, and every tenth partition has a short one.
Words make_skewed_words() {
  std::vector<std::string> records(200);
  for (std::size_t index = 0; index < records.size(); index += 10) records[index] = std::to_string(index);
  records[100] = records[101] = std::string(100'000, 'x');
  return ctx().parallelize(records).filter([](std::string_view record) { return !record.empty(); });
}

TEST_F(Defaults, ElementsGetOnePartitionEachUpTo1024) {
  for (const auto& [element_count, expected_count] : {Pair(0, 1), Pair(5, 5), Pair(1000, 1000), Pair(3000, 1024)}) {
    const Ints numbers = ctx().range(0, element_count);
    const Words names = ctx().parallelize(std::vector<std::string>(element_count, "name"));
    EXPECT_EQ(numbers.get_num_partitions(), expected_count);
    EXPECT_EQ(numbers.zip(names).count(), element_count);
    EXPECT_EQ(modulo_keys(numbers, 3).reduce_by_key(std::plus<>()).get_num_partitions(), expected_count);
  }
  EXPECT_EQ(ctx().range(0, 2'000'000'000).get_num_partitions(), 4096);
}

TEST_F(Defaults, ReduceToIndexCanBeZippedWithARange) {
  const Ints sums = pairs({{3, 5}, {0, 1}, {3, 2}}, 2).reduce_to_index(20, std::plus<>());
  EXPECT_EQ(show(sums.zip(ctx().range(0, 20)).take(4)), "[(1,0),(0,1),(0,2),(7,3)]");
}

TEST_F(Defaults, JoinKeepsThePartitionerOfACachedInput) {
  const Pairs partitioned = modulo_keys(ctx().range(0, 10), 10).partition_by(4);
  const Pairs other = modulo_keys(ctx().range(0, 100), 10);
  EXPECT_EQ(partitioned.join(other).get_num_partitions(), 100);
  EXPECT_EQ(partitioned.cache().join(other).get_num_partitions(), 4);
}

TEST_F(Defaults, EveryFileSourceGivesEachSmallFileAPartition) {
  constexpr std::size_t file_count = 70;
  for (std::size_t index = 0; index < file_count; ++index)
    write_file("input/" + std::to_string(100 + index), index == 3 ? "1 2\n3 4\n5 6\n" : "7 8\n");
  const std::string path = get_path("input");
  EXPECT_EQ(ctx().text_file(path).get_num_partitions(), file_count);
  EXPECT_EQ(ctx().whole_text_files(path).get_num_partitions(), file_count);
  EXPECT_EQ(ctx().binary_files(path).get_num_partitions(), file_count);
  EXPECT_EQ(ctx().edge_list(path).get_num_partitions(), file_count);
  EXPECT_EQ(ctx().binary_records(path, 4).get_num_partitions(), file_count);
  EXPECT_EQ(show(ctx().text_file(path).glom().collect().at(3)), "[1 2,3 4,5 6]");
}

TEST_F(Defaults, LargeFileIsSplitAtRecordBoundaries) {
  std::string text;
  for (Int number = 100'000; number < 260'000; ++number) text += std::to_string(number) + '\n';
  const std::string paths = write_file("large", text) + "," + write_file("small", "260000\n");
  for (const Words& records : {ctx().text_file(paths), ctx().binary_records(paths, 7)}) {
    EXPECT_EQ(records.get_num_partitions(), 8 + 1);
    const Ints numbers = records.map([](const std::string& record) -> Int { return std::stoi(record); });
    EXPECT_EQ(numbers.sum(), Int{360'000} * 160'001 / 2);
  }
}

TEST_F(Defaults, CartesianBoundsItsPartitionCountAndComputesEachPairOnce) {
  EXPECT_EQ(count_to(9, 64).cartesian(count_to(9, 64)).get_num_partitions(), 4096);
  const Ints large = ctx().range(0, 5000);
  EXPECT_EQ(large.cartesian(large).cartesian(large).get_num_partitions(), 1024);
  for (const auto& [left_count, right_count] : {Pair(100, 70), Pair(70, 100)}) {
    const Pairs product = ctx().range(0, left_count).cartesian(ctx().range(0, right_count));
    EXPECT_EQ(product.get_num_partitions(), 100 * 11);
    std::vector<Pair> actual = product.collect();
    std::ranges::sort(actual);
    std::vector<Pair> expected;
    expected.reserve(left_count * right_count);
    for (Int index = 0; index < left_count * right_count; ++index)
      expected.emplace_back(index / right_count, index % right_count);
    EXPECT_EQ(actual, expected);
  }
}

TEST_F(Defaults, SmallPartitionsShareTextFiles) {
  const Words skewed = make_skewed_words();
  skewed.save_as_text_file(get_path("skewed"));
  EXPECT_EQ(show(list_entries("skewed")), "[.parts,_SUCCESS,part-00000,part-00001,part-00002,part-00003]");
  EXPECT_EQ(read_file("skewed/part-00000"), "0\n10\n20\n30\n40\n50\n60\n70\n80\n90\n");
  EXPECT_TRUE(ctx().text_file(get_path("skewed")).collect() == skewed.collect());

  skewed.filter([](std::string_view record) { return record.size() > 3; }).save_as_text_file(get_path("large"));
  EXPECT_EQ(show(list_entries("large")), "[.parts,_SUCCESS,part-00000,part-00001]");
  count_to(0, 200).save_as_text_file(get_path("empty"));
  EXPECT_EQ(show(list_entries("empty")), "[.parts,_SUCCESS,part-00000]");
}

TEST_F(Defaults, CustomPartitionerKeepsOneFilePerPartition) {
  struct ByDay {
    static std::size_t partitions() { return 66; }
    std::size_t operator()(Int day) const { return day; }
  };
  pairs({{65, 1}}, 1).partition_by(ByDay{}).save_as_text_file(get_path("days"));
  EXPECT_EQ(read_file("days/part-00065"), "65\t1\n");
}

TEST_F(Defaults, SharedObjectFilesKeepTheirPartitions) {
  const Words skewed = make_skewed_words();
  skewed.save_as_object_file(get_path("objects"));
  EXPECT_EQ(list_entries("objects").size(), 2 + 4);
  for (const char* pattern : {"objects", "objects/part-*"})
    EXPECT_TRUE(show_partitions(ctx().object_file<std::string>(get_path(pattern))) == show_partitions(skewed));
}

TEST_F(Defaults, PipeSkipsEmptyPartitionsOnlyIfThereAreMany) {
  EXPECT_EQ(show(count_to(2, 1000).pipe("wc -l")), "[1,1]");
  EXPECT_EQ(show(count_to(2, 3).pipe("wc -l")), "[0,1,1]");
}

}  // namespace
