#include <gmock/gmock.h>

#include <random>

#include <rekindle/partitioning.hpp>

#include "io/file_system/file_split.hpp"

namespace {

using namespace rekindle;
using namespace rekindle::detail;

constexpr std::uint64_t mib = 1 << 20;

TEST(DefaultPartitions, FollowTheInputSize) {
  const std::vector<std::pair<std::uint64_t, std::size_t>> expected_counts{{0, 1},
                                                                           {mib, 1},
                                                                           {mib + 1, 8},
                                                                           {32'000'000, 128},
                                                                           {32 * mib, 128},
                                                                           {400'000'000, 256},
                                                                           {4'000'000'000, 1024},
                                                                           {4096 * mib, 1024},
                                                                           {16'000'000'000, 4096},
                                                                           {mib * mib, 16'384},
                                                                           {~std::uint64_t{0}, 1'048'576}};
  for (const auto& [size_bytes, expected_count] : expected_counts)
    EXPECT_EQ(default_partitions(size_bytes), expected_count) << size_bytes;
  static_assert(default_partitions(32'000'000) == 128);
}

TEST(DefaultPartitions, LegacyCountsAreThoseOfRelease02) {
  const std::vector<std::pair<std::uint64_t, std::size_t>> expected_counts{
      {0, 1}, {mib, 1}, {mib + 1, 2}, {8 * mib, 8}, {512 * mib, 8}, {512 * mib + 1, 9}, {6400 * mib, 100}};
  set_legacy_partition_counts(true);
  for (const auto& [size_bytes, expected_count] : expected_counts)
    EXPECT_EQ(default_partitions(size_bytes), expected_count) << size_bytes;
  EXPECT_EQ(compute_range_partitions(1000), 8);
  set_legacy_partition_counts(false);
}

TEST(DefaultPartitions, FilesOfRandomSizesAreCoveredInOrderByEnoughBalancedPartitions) {
  std::mt19937_64 random(14);  // NOLINT(bugprone-random-generator-seed)
  for (int iteration = 0; iteration < 60; ++iteration) {
    std::vector<InputFile> files(1 + random() % (iteration % 3 == 0 ? 3000 : 20));
    const std::uint64_t max_size_bits = 1 + random() % 30;
    for (std::size_t index = 0; index < files.size(); ++index)
      files[index] = {std::to_string(index), 1 + random() % (std::uint64_t{2} << random() % max_size_bits)};
    const std::uint64_t total_bytes = compute_total_bytes(files);
    const std::size_t count_by_size = default_partitions(total_bytes);
    const std::size_t count_by_files = std::min<std::size_t>(files.size(), 1024);

    const auto partitions = plan_default_partitions(files, [](const InputFile&) { return 1; });
    ASSERT_GE(partitions.size(), std::max(count_by_size, count_by_files));
    ASSERT_LE(partitions.size(), 2 * count_by_size + count_by_files);
    std::size_t file_index = 0;
    std::uint64_t offset = 0;
    for (const FilePartition& partition : partitions) {
      std::uint64_t partition_bytes = 0;
      for (const FileSplit& split : partition.splits) {
        ASSERT_EQ(std::pair(split.file.path, split.begin), std::pair(std::to_string(file_index), offset));
        partition_bytes += split.end - split.begin;
        offset = split.end % split.file.size_bytes;
        file_index += offset == 0 ? 1 : 0;
      }
      ASSERT_GT(partition_bytes, 0);
      ASSERT_LE(partition_bytes, total_bytes / count_by_size + 1);
    }
    ASSERT_EQ(file_index, files.size());
  }
}

}  // namespace
