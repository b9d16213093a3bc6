#include <gtest/gtest.h>

#include <bitset>
#include <cereal/cereal.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/list.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/variant.hpp>
#include <complex>

#include <rekindle/detail/operators/key_table.hpp>
#include <rekindle/detail/serialization/format_1_keys.hpp>
#include <rekindle/detail/serialization/text_form.hpp>

namespace rekindle::detail {
namespace {

__extension__ using Int128 = __int128;
enum class WideId : Wide {};
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class T>
struct Serializable {
  T value;
  void serialize(auto& archive) { archive(value); }
};

struct Tree {
  int label;
  std::vector<Tree> children;
};

template <class T>
void expect_distinct_keys(const std::vector<T>& keys) {
  std::set<std::uint64_t> hashes;
  std::set<std::uint64_t> table_hashes;
  for (const T& key : keys) {
    hashes.insert(key_hash<T>(key));
    table_hashes.insert(compute_table_hash<T>(key));
    EXPECT_EQ(key_equal<T>(key, keys[0]), &key == keys.data());
  }
  EXPECT_EQ(hashes.size(), keys.size());
  EXPECT_EQ(table_hashes.size(), keys.size());
}

template <class T>
void expect_ascending_keys(const std::vector<T>& keys) {
  expect_distinct_keys(keys);
  for (std::size_t index = 1; index < keys.size(); ++index) {
    EXPECT_TRUE(key_less<T>(keys[index - 1], keys[index])) << index;
    EXPECT_EQ(key_compare<T>(keys[index], keys[index - 1]), 1) << index;
    EXPECT_LE(compute_key_prefix<T>(keys[index - 1]), compute_key_prefix<T>(keys[index])) << index;
  }
}

template <class T>
void expect_equal_keys(const T& left, const T& right) {
  EXPECT_TRUE(key_equal<T>(left, right));
  EXPECT_EQ(key_hash<T>(left), key_hash<T>(right));
}

template <class T>
void check_floating_point_keys(T epsilon) {
  const T nan = static_cast<T>(not_a_number);
  expect_ascending_keys<T>({-1 - epsilon, T(-1), T(0), T(1), 1 + epsilon, 1 + 2 * epsilon, nan});
  expect_equal_keys(T(0), -T(0));
  expect_equal_keys(nan, -nan);
}

TEST(Keys, WideIntegersUseAllBits) {
  constexpr Int128 high = Int128{1} << 100;
  expect_ascending_keys<Int128>({-2 * high, -high - 1, -high, -1, 0, 1, Int128{1} << 64, high, high + 1});
  expect_ascending_keys<WideId>({WideId{1}, WideId{high}, WideId{high + 1}, WideId{~Wide{0}}});
  expect_ascending_keys<std::tuple<char, std::vector<Wide>, std::optional<Wide>>>(
      {{'a', {2}, {}}, {'a', {2}, high}, {'a', {2}, 2 * high}, {'a', {high}, {}}, {'a', {2 * high}, {}}});
  expect_distinct_keys<std::bitset<200>>({{}, std::bitset<200>().set(70), std::bitset<200>().set(199)});
}

TEST(Keys, FloatingPointNumbersOfEveryWidthUseAllBits) {
  check_floating_point_keys(std::numeric_limits<long double>::epsilon());
  expect_ascending_keys<long double>({-1e-4000L, 0, 1e-4000L, 1e4000L, 2e4000L});
  expect_distinct_keys<std::complex<long double>>({{1, 1e4000L}, {1, 2e4000L}, {1e4000L, 1}, {2e4000L, 1}});
#ifdef __STDCPP_FLOAT128_T__
  check_floating_point_keys<_Float128>(0x1p-112);
  check_floating_point_keys<_Float16>(static_cast<_Float16>(0x1p-10));
#endif
}

TEST(Keys, StandardClassesOrderNanLast) {
  using Seconds = std::chrono::duration<double>;
  using Time = std::chrono::time_point<std::chrono::system_clock, Seconds>;
  expect_ascending_keys<std::map<int, double>>({{}, {{1, 2}}, {{1, 2}, {2, 0}}, {{1, not_a_number}}, {{2, 0}}});
  expect_ascending_keys<std::deque<double>>({{}, {1}, {1, 2}, {not_a_number}});
  expect_ascending_keys<std::list<double>>({{}, {1}, {1, 2}, {not_a_number}});
  expect_ascending_keys<Time>({Time(Seconds(-1)), Time(Seconds(1)), Time(Seconds(not_a_number))});
  expect_ascending_keys<std::variant<int, double>>({1, 2, 0.5, not_a_number});
}

TEST(Keys, EqualValuesInCerealClassesAreEqualKeys) {
  expect_equal_keys<std::set<double>>({0.0}, {-0.0});
  expect_equal_keys<Serializable<std::vector<float>>>({{0.0F, NAN}}, {{-0.0F, -NAN}});
  expect_equal_keys<std::variant<int, double>>(not_a_number, -not_a_number);
  expect_equal_keys(std::make_shared<int>(1), std::make_shared<int>(1));

  using Sets = std::unordered_map<int, std::unordered_multiset<double>>;
  Sets reordered(100);
  reordered[2] = {};
  reordered[1] = {3, 3, -0.0};
  expect_equal_keys<Serializable<Sets>>({{{1, {0.0, 3, 3}}, {2, {}}}}, {reordered});
  expect_distinct_keys<Sets>({reordered, {{1, {0.0, 3}}, {2, {}}}, {{2, {0.0, 3, 3}}, {1, {}}}});
}

TEST(Keys, EnumsAreWrittenWithAllBits) {
  std::string text;
  StringWriter writer{text};
  write_as_text<WideId>(writer, WideId{Wide{1} << 64});
  EXPECT_EQ(text, "18446744073709551616");
}

// The expected hashes were printed by version 0.2.0.
TEST(Keys, HashAsInFormatOne) {
  const auto hash = []<class T>(const T& key) { return key_hash<T>(key); };
  EXPECT_EQ(hash(std::int64_t{-7}), 0x420b2e4abbf6de06);
  EXPECT_EQ(hash(2.5), 0x342a26d53da24b71);
  EXPECT_EQ(hash(std::string("argon")), 0xa738ee08ccbbd4bd);
  EXPECT_EQ(hash(std::complex<double>(1, -2)), 0x2cd6d5b0812eb42f);
  EXPECT_EQ(hash(std::set<int>{1, 2}), 0xa981e6194dbb2181);
  EXPECT_EQ(hash(Serializable<std::map<std::string, double>>{{{"a", 0.5}}}), 0x92505eed9c929297);
  EXPECT_EQ(hash(std::tuple<std::optional<int>, std::vector<float>>{4, {1.5F}}), 0xdba25990447427fd);
}

template <class K>
constexpr bool is_unchanged = is_partitioned_as_in_format_1<std::pair<K, long double>>;
static_assert(is_partitioned_as_in_format_1<Wide> && is_unchanged<double> && is_unchanged<Tree> &&
              is_unchanged<std::map<std::string, int>> && is_unchanged<std::bitset<200>>);
static_assert(!is_unchanged<WideId> && !is_unchanged<std::vector<std::pair<int, std::complex<long double>>>> &&
              !is_unchanged<std::set<double>> && !is_unchanged<Serializable<double>>);

}  // namespace
}  // namespace rekindle::detail
