#include <complex>

#include "unit/api/support.hpp"
#include "unit/io/directory_test.hpp"

namespace {

enum class Charge : std::int8_t { negative = -1, neutral, positive = 1 };

/// Has padding, and no operators.
struct Cell {
  Charge charge;
  float position[2];
  bool alive;
};

struct Tree {
  std::string label;
  std::vector<Tree> children;
};

class Formula {
 public:
  Formula() = default;
  explicit Formula(std::map<std::string, int> atoms) : atoms_(std::move(atoms)) {}
  bool operator<(const Formula& other) const { return atoms_ < other.atoms_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(atoms_);
  }

 private:
  std::map<std::string, int> atoms_;
};

/// Its order ignores a member.
struct Task {
  int priority;
  int id;
  bool operator<(const Task& other) const { return priority < other.priority; }
};

template <class T>
bool is_equal(const T& left, const T& right) {
  return left == right;
}
bool is_equal(const Cell& left, const Cell& right) {
  return left.charge == right.charge && std::ranges::equal(left.position, right.position) && left.alive == right.alive;
}
bool is_equal(const Tree& left, const Tree& right) {
  return left.label == right.label &&
         std::ranges::equal(left.children, right.children, [](const Tree& a, const Tree& b) { return is_equal(a, b); });
}
bool is_equal(const Formula& left, const Formula& right) { return !(left < right) && !(right < left); }

/// Sends three values, provided in ascending order, through a shuffle as both keys and values, and through a sort.
template <class T>
void check_as_key_and_value(const std::vector<T>& values) {
  const std::vector<std::pair<T, T>> input{
      {values[2], values[0]}, {values[0], values[1]}, {values[1], values[2]}, {values[2], values[1]}};
  const auto grouped = ctx().parallelize(input, 3).group_by_key().sort_by_key().collect();
  std::string indices;
  const auto append_index = [&](const T& value) {
    for (std::size_t i = 0; i < values.size(); ++i) indices += is_equal(values[i], value) ? std::to_string(i) : "";
  };
  for (const auto& [key, group] : grouped) {
    append_index(key);
    indices += ':';
    for (const T& value : group) append_index(value);
    indices += ' ';
  }
  EXPECT_EQ(indices, "0:1 1:2 2:01 ");
}

TEST(Types, TuplesOfNumbersTextAndOptionals) {
  using Mixed = std::tuple<bool, std::optional<std::string>, long double, std::uint8_t>;
  check_as_key_and_value<Mixed>({{false, {}, 0.1L, 255}, {false, "", 0.1L, 0}, {true, std::string(300, '\0'), -1, 1}});
}

TEST(Types, VectorsCompareByValue) {  // Spark rejects array keys
  check_as_key_and_value<std::vector<double>>({{}, {1}, std::vector<double>(300, 1)});
  const auto flags = ctx().parallelize<std::vector<bool>>({{true}, {true, false}, {true}}, 2);
  EXPECT_EQ(show(flags.count_by_value()), "[([1],2),([1,0],1)]");
}

TEST(Types, PlainStructs) {
  check_as_key_and_value<Cell>(
      {{Charge::negative, {1, 2}, true}, {Charge::negative, {1, 3}, false}, {Charge::positive, {0, 0}, false}});
}

TEST(Types, NarrowMembersArePackedIntoOneSortPrefix) {
  using Key = std::tuple<std::int8_t, bool, std::int32_t, std::int32_t>;  // the last member fits only partially
  constexpr std::array values{INT32_MIN, -256, -1, 0, 1, 255, 256, INT32_MAX};
  rk::Random random(1);
  const auto draw_value = [&] { return values.at(random.uniform_integer(values.size())); };
  std::vector<Key> keys(3000);
  for (Key& key : keys) key = {static_cast<std::int8_t>(draw_value()), draw_value() > 0, draw_value(), draw_value()};
  const auto sorted = ctx().parallelize(keys, 3).sort().collect();
  std::ranges::sort(keys);
  EXPECT_EQ(sorted, keys);
}

TEST(Types, RangeBoundsOfCheckpointFormatOneRouteKeys) {
  using Bounds = rk::detail::RangeBounds<std::int32_t>;
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  const Bounds stored{.bounds = {5, 9}, .prefixes = {sign + 5, sign + 9, ~0ULL, ~0ULL}};
  using Router = rk::detail::RouterFor<std::int32_t, Bounds>;
  const auto loaded = Router::create(rk::detail::to_bytes(stored));
  const auto route = [&](std::int32_t key) { return static_cast<const Router&>(*loaded).get_partition(key); };
  EXPECT_EQ((std::array{route(-1), route(5), route(6), route(9), route(10)}), (std::array{0UL, 0UL, 1UL, 1UL, 2UL}));
}

TEST(Types, ClassesWithSerialize) {
  check_as_key_and_value<Formula>({Formula(), Formula({{"H", 2}, {"O", 1}}), Formula({{"H", 2}, {"O", 2}})});
}

TEST(Types, ComplexKeysCompareComponentwise) {
  const auto values =
      ctx().parallelize<std::complex<double>>({{0.0, 2}, {-0.0, 2}, {2, 0}, {1, not_a_number}, {1, -not_a_number}}, 2);
  EXPECT_EQ(values.distinct().count(), 3);
}

TEST(Types, Booleans) {
  const auto flags = ctx().parallelize({true, false, true}, 2);
  EXPECT_EQ(show(flags.sort()) + show(flags.top(1)) + show(flags.first()) + show(flags.sum()), "[0,1,1][1]12");
}

TEST(Types, MapRejectsOrderInconsistentWithEquality) {
  EXPECT_FAILS(ctx().parallelize<Task>({{1, 1}, {1, 2}}).count_by_value(), "operator<");
}

__extension__ using Int128 = __int128;

TEST(Types, WideIntegersSortAndSumByAllBits) {
  std::vector<Int128> values;
  values.reserve(600);
  for (int i = 0; i < 600; ++i) values.push_back((i % 3 - 1) * (Int128{1} << 126) + i * 7 % 600);
  const auto numbers = ctx().parallelize(values, 3);
  std::ranges::sort(values);
  EXPECT_TRUE(numbers.sort().collect() == values);
  EXPECT_TRUE(numbers.sum() == 599 * 600 / 2);
  EXPECT_FAILS(ctx().parallelize(std::vector(2, values.back()), 2).sum(), "128-bit");
}

TEST(Types, LongDoublesSumByAllBits) { EXPECT_EQ(ctx().parallelize({1.0L, 0x1p-60L}, 2).sum(), 1 + 0x1p-60L); }

TEST(Types, IndexWiderThan64BitsIsRejected) {
  const auto entries = ctx().parallelize<std::pair<Int128, Int>>({{(Int128{1} << 64) + 1, 5}});
  EXPECT_FAILS(entries.reduce_to_index(4, std::plus<>()).count(), "exceeds 64 bits");
}

TEST(Types, UnorderedSetsAreKeysAndKeepTheirOrderThroughAShuffle) {
  std::vector<std::unordered_set<int>> sets(2);
  for (int i = 0; i < 50; ++i) {
    sets[0].insert(i * 31);
    sets[1].insert((49 - i) * 31);
  }
  const auto distinct = ctx().parallelize(sets, 2).distinct().collect();
  ASSERT_EQ(distinct.size(), 1);
  EXPECT_EQ(show(distinct[0]), show(sets[0]));
}

TEST(Types, PaddingOfVectorsWrittenInPlaceIsCleared) {
  using Complex = std::complex<long double>;
  const auto make_row = [](Int filler, rk::Emit<std::vector<Complex>>& emit) {
    Complex& element = emit.in_place(1)[0];
    std::memset(static_cast<void*>(&element), static_cast<int>(filler), sizeof element);
    element.real(1);
    element.imag(2);
  };
  const auto get_bytes = [](rk::Span<Complex> row) {
    return std::string(reinterpret_cast<const char*>(row.data()), row.size_bytes());
  };
  const auto rows = ints({0, 0x5a}, 1).flat_map<std::vector<Complex>>(make_row).map(get_bytes).collect();
  EXPECT_EQ(rows.at(0), rows.at(1));
}

TEST(Types, KeysLongerThanSampleLimitAreSorted) {
  using Key = std::pair<std::vector<std::string>, int>;
  std::vector<Key> keys;
  keys.reserve(60);
  for (int i = 0; i < 60; ++i) {
    keys.push_back({{std::to_string(i % 4), std::string(20'000, 'x') + std::to_string(i * 7 % 10)}, i * 11 % 60});
  }
  const auto sorted = ctx().parallelize(keys, 600).sort(false, 4).collect();
  std::ranges::sort(keys, std::greater());
  EXPECT_TRUE(sorted == keys);
}

using ObjectFiles = DirectoryTest;

TEST_F(ObjectFiles, FormatOneIsReadable) {
  using Record = std::tuple<std::string, std::optional<Int>, std::vector<double>>;
  const auto stored = std::filesystem::path(__FILE__).parent_path() / "../../stored/objects-1";
  const std::vector<Record> expected{{"argon", 18, {39.9, 0.5}}, {std::string(300, 'x'), std::nullopt, {}}};
  EXPECT_EQ(ctx().object_file<Record>(stored).collect(), expected);
}

TEST_F(ObjectFiles, FormatOneWithUnorderedContainersAndPaddingIsReadable) {
  using Record = std::tuple<std::unordered_map<std::string, int>, std::unordered_multiset<int>,
                            std::map<int, long double>, std::vector<std::complex<long double>>>;
  const auto stored = std::filesystem::path(__FILE__).parent_path() / "../../stored/objects-1-containers";
  const std::vector<Record> expected{{{{"argon", 18}, {"neon", 10}}, {1, 2, 1}, {{3, 0.1L}}, {{0.1L, -2}}}, {}};
  EXPECT_EQ(ctx().object_file<Record>(stored).collect(), expected);
}

TEST_F(ObjectFiles, PreserveTypesAndPartitions) {
  const std::vector<Tree> trees{{"leaf", {}}, {"root", {{"a", {{"deep", {}}}}, {"b", {}}}}};
  ctx().parallelize(trees, 3).save_as_object_file(get_path("trees"));
  const auto read = ctx().object_file<Tree>(get_path("trees"));
  EXPECT_EQ(read.get_num_partitions(), 3);
  EXPECT_TRUE(is_equal(Tree{"", read.collect()}, Tree{"", trees}));
  EXPECT_TRUE(is_equal(read.max(), trees[1]));
  EXPECT_FAILS(ctx().object_file<Int>(get_path("trees")).collect(), "i64");
}

}  // namespace
