#include <gtest/gtest.h>

#include <cereal/cereal.hpp>
#include <cereal/types/complex.hpp>
#include <random>

#include <rekindle/cursor.hpp>
#include <rekindle/function.hpp>

namespace rekindle::detail {
namespace {

using LongComplex = std::complex<long double>;

/// Sets the 6 padding bytes of each of the `count` x87 numbers at `numbers` to `filler`.
void fill_padding(void* numbers, std::size_t count, int filler) {
  constexpr std::size_t number_bytes = std::numeric_limits<long double>::digits == 64 ? 10 : sizeof(long double);
  for (std::size_t index = 0; index < count; ++index) {
    char* const number = static_cast<char*>(numbers) + index * sizeof(long double);
    std::memset(number + number_bytes, filler, sizeof(long double) - number_bytes);
  }
}

struct Wave {
  std::array<LongComplex, 2> amplitudes;
  std::pair<LongComplex, std::array<double, 2>> mode;
};

struct Tagged {
  char tag;
  double value;
};

struct Spectrum {
  long double scale = 0;
  long double matrix[2][2] = {};
  std::vector<long double> samples;
  std::map<int, LongComplex> peaks;
  Tagged raw = {};

  void serialize(auto& archive) { archive(scale, matrix, samples, peaks, cereal::binary_data(&raw, sizeof raw)); }
};

TEST(Padding, IsNotStoredForFlatRecords) {
  static_assert(Flat<Wave>);
  const auto store = [](int filler) {
    std::vector<Wave> waves(3, Wave{{LongComplex(1, 2), LongComplex(3, 4)}, {LongComplex(5, 6), {7, 8}}});
    for (Wave& wave : waves) fill_padding(&wave, 6, filler);
    BlockWriter writer;
    writer.add_all<Wave>(waves);
    const Slice slice = writer.finish().at(0);
    const std::string vector_bytes = to_bytes(waves);
    EXPECT_EQ(from_bytes<std::vector<Wave>>(vector_bytes).at(2).mode, waves[2].mode);
    return std::string(pin(slice).get(), slice.size_bytes) + vector_bytes;
  };
  EXPECT_EQ(store(0), store(0x5a));
}

TEST(Padding, IsNotStoredThroughCereal) {
  const auto serialize = [](int filler) {
    Spectrum spectrum{0.1L, {{1, 2}, {3, 4}}, {5, 6, 7}, {{8, {9, 10}}}};
    fill_padding(&spectrum.scale, 1, filler);
    fill_padding(static_cast<void*>(spectrum.matrix), 4, filler);
    fill_padding(spectrum.samples.data(), 3, filler);
    fill_padding(&spectrum.peaks.at(8), 2, filler);
    std::memset(static_cast<void*>(&spectrum.raw), filler, sizeof spectrum.raw);
    spectrum.raw.tag = 't';
    spectrum.raw.value = 11;
    return to_bytes(spectrum);
  };
  EXPECT_EQ(serialize(0), serialize(0x5a));
  const auto loaded = from_bytes<Spectrum>(serialize(0x5a));
  EXPECT_EQ(std::tuple(loaded.scale, loaded.matrix[1][1], loaded.samples.at(2), loaded.peaks.at(8), loaded.raw.value),
            std::tuple(0.1L, 4, 7, LongComplex(9, 10), 11));
}

TEST(Padding, IsNotStoredForCaptures) {
  const auto serialize = [](int filler) {
    auto closure = [tag = 't', value = 0.5] { return tag + value; };
    std::memset(reinterpret_cast<char*>(&closure) + 1, filler, alignof(double) - 1);
    const auto function = rekindle::bind(closure);
    EXPECT_EQ(function.closure.get()(), 't' + 0.5);
    return to_bytes(function);
  };
  EXPECT_EQ(serialize(0), serialize(0x5a));
}

template <class Container>
void insert_random_elements(Container& container, std::mt19937 random, std::size_t count) {
  for (; count > 0; --count) {
    const int number = static_cast<int>(random() % 150);
    typename Container::key_type key{};
    if constexpr (std::is_same_v<decltype(key), std::string>) {
      key = std::to_string(number);
    } else {
      key = number;
    }
    if constexpr (requires { typename Container::mapped_type; }) {
      container.emplace(key, static_cast<int>(random() % 1000));
    } else {
      container.emplace(key);
    }
  }
}

template <class Container>
void expect_identical(const Container& actual, const Container& expected) {
  ASSERT_TRUE(std::ranges::equal(actual, expected));
  ASSERT_EQ(actual.bucket_count(), expected.bucket_count());
  ASSERT_EQ(actual.max_load_factor(), expected.max_load_factor());
}

template <class Container>
void check_round_trips() {
  for (unsigned seed = 0; seed < 300 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Container original;
    if (seed % 3 == 0) original.max_load_factor(std::array{0.05F, 0.7F, 3.0F, 40.0F}.at(random() % 4));
    if (seed % 5 == 0) original.reserve(random() % 40);
    insert_random_elements(original, random, random() % (seed % 2 == 0 ? 15 : 120));
    if (seed % 7 == 0 && !original.empty()) original.erase(original.begin());
    if (seed % 11 == 0) original.max_load_factor(original.load_factor() / 2 + 0.001F);

    auto restored = from_bytes<Container>(to_bytes(original));
    expect_identical(restored, original);
    EXPECT_EQ(to_bytes(restored), to_bytes(original));
    for (const std::size_t count : {1, 1, 10, 100}) {
      random.discard(1000);
      insert_random_elements(original, random, count);
      insert_random_elements(restored, random, count);
      expect_identical(restored, original);
    }
  }
}

TEST(UnorderedContainers, KeepTheirOrderThroughSerializationAndLaterInsertions) {
  check_round_trips<std::unordered_map<std::string, int>>();
  check_round_trips<std::unordered_set<int>>();
  check_round_trips<std::unordered_multiset<std::string>>();
  check_round_trips<std::unordered_multimap<std::string, int>>();  // searched linearly while small
  check_round_trips<std::unordered_multimap<int, int>>();
}

TEST(UnorderedContainers, KeepTheirOrderWhenNested) {
  std::map<int, std::unordered_map<int, std::unordered_set<int>>> original;
  for (int i = 0; i < 500; ++i) original[i % 2][i * 37 % 23].insert(i * 101);
  const auto restored = from_bytes<decltype(original)>(to_bytes(original));
  expect_identical(restored.at(1), original.at(1));
  for (const auto& [key, inner] : original.at(1)) expect_identical(restored.at(1).at(key), inner);
}

TEST(UnorderedContainers, CanBeWrittenAndReadInTheLayoutOfFormatOne) {
  const std::unordered_map<char, char> original{{'k', 'v'}};
  std::string bytes;
  pack(bytes, original, ArchiveLayout::format_1);
  EXPECT_EQ(bytes, std::string("\1\0\0\0\0\0\0\0kv", 10));
  EXPECT_EQ(from_bytes<std::remove_const_t<decltype(original)>>(bytes), original);
}

}  // namespace
}  // namespace rekindle::detail
