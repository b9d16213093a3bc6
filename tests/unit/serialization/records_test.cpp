#include <gtest/gtest.h>

#include <random>

#include <rekindle/detail/memory/bucket_writer.hpp>
#include <rekindle/detail/operators/sort_records.hpp>
#include <rekindle/numbering.hpp>

namespace rekindle::detail {
namespace {

struct BucketDistribution {
  std::uint32_t buckets;
  double first_bucket_fraction;
  std::size_t max_text_bytes;
};

TEST(BucketWriter, KeepsEachBucketInOrderAndWastesAtMostHalf) {
  std::mt19937_64 random(1);
  for (const BucketDistribution distribution : {BucketDistribution{1, 0, 300},
                                                {256, 0, 300},
                                                {256, 0.95, 300},
                                                {50'000, 0, 300},
                                                {50'000, 0.95, 300},
                                                {5'000, 0, 6'000'000},
                                                {2048, 0, 300},
                                                {256, 0, 20'000},
                                                {3, 0, 6'000'000}}) {
    BucketWriter writer(distribution.buckets);
    std::vector<std::vector<std::string>> expected(distribution.buckets);
    std::size_t written = 0;
    for (int number = 0; written < 15'000'000; ++number) {
      const std::uint32_t bucket =
          std::bernoulli_distribution(distribution.first_bucket_fraction)(random) ? 0 : random() % distribution.buckets;
      const std::string text = std::to_string(number) + std::string(random() % distribution.max_text_bytes, '.');
      writer.add<std::string>(bucket, expected[bucket].emplace_back(text));
      written += compute_encoded_size<std::string>(text);
    }
    EXPECT_LE(writer.stored_bytes(), 2 * written);
    EXPECT_EQ(writer.count_record_bytes(), written);
    const Block block = writer.finish();
    EXPECT_TRUE(std::ranges::is_sorted(block, {}, &Slice::bucket));
    std::vector<std::vector<std::string>> actual(distribution.buckets);
    for (const Slice& slice : block)
      for_each_record<std::string>({slice}, [&](Text text) { actual[slice.bucket].push_back(text); });
    EXPECT_TRUE(actual == expected) << distribution.buckets << " buckets, texts of up to "
                                    << distribution.max_text_bytes;
    EXPECT_TRUE(writer.finish().empty());
  }
}

TEST(BucketWriter, CountsRecordsWithoutBytes) {
  for (const std::uint32_t bucket_count : {2, 100'000}) {
    BucketWriter writer(bucket_count);
    for (int i = 0; i < 5; ++i) writer.add<std::tuple<>>(i % 2, std::tuple());
    const auto buckets = split_by_bucket(writer.finish(), 2);
    EXPECT_EQ(std::pair(count_block_records(buckets[0]), count_block_records(buckets[1])), std::pair(3UL, 2UL));
  }
}

TEST(SortByText, IsStableAmongLongSharedPrefixes) {
  std::mt19937_64 random(3);
  std::vector<std::string> owned(5000);
  for (std::string& text : owned) {
    text.assign(random() % 4 * 20 + random() % 3, 0);
    if (!text.empty() && random() % 2 == 0) text[random() % text.size()] = '\xff';
  }
  const std::vector<Text> texts(owned.begin(), owned.end());
  for (const bool ascending : {true, false}) {
    std::vector<SortEntry> entries(texts.size());
    std::vector<SortEntry> scratch(texts.size());
    for (std::uint32_t i = 0; i < entries.size(); ++i) entries[i].index = i;
    std::vector<SortEntry> expected = entries;
    std::ranges::stable_sort(expected, [&](SortEntry a, SortEntry b) {
      return ascending ? owned[a.index] < owned[b.index] : owned[b.index] < owned[a.index];
    });
    sort_by_text(entries, scratch.data(), texts.data(), ascending);
    EXPECT_TRUE(std::ranges::equal(entries, expected, {}, &SortEntry::index, &SortEntry::index));
  }
}

// Two letters, one of them NUL, make many keys that differ only in their length or their last byte.
TEST(Numbering, DistinguishesStringsOfAllLengthsAndKeepsViewsValid) {
  std::mt19937_64 random(2);
  Numbering<std::string> numbering;
  std::map<std::string, std::uint32_t> expected;
  std::vector<Text> early_views;
  for (int i = 0; i < 20'000; ++i) {
    std::string text(random() % 40, 0);
    for (std::size_t index = text.size() - std::min<std::size_t>(text.size(), 6); index < text.size(); ++index)
      text[index] = random() % 2 == 0 ? 0 : '\xff';
    Vector<std::uint32_t> numbers;
    numbering.number(std::vector<Text>(3, text), numbers);
    const auto [entry, is_new] = expected.try_emplace(text, expected.size());
    ASSERT_EQ(numbers, Vector<std::uint32_t>(3, entry->second));
    if (is_new) early_views.push_back(numbering[entry->second]);
  }
  for (const auto& [text, number] : expected) ASSERT_EQ(early_views[number], text);
}

}  // namespace
}  // namespace rekindle::detail
