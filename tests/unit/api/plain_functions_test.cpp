// Plain functions in place of lambdas. Under mpirun, each rank has different load addresses.
#include "unit/api/support.hpp"

namespace {

Int square(Int value) { return value * value; }
Int negate(Int value) noexcept { return -value; }
Int scale_and_shift(Int value, Int factor, const std::vector<Int>& offsets) { return value * factor + offsets[value]; }
bool is_odd(Int value) { return value % 2 != 0; }
bool is_greater(Int left, Int right) { return left > right; }
Int add(Int left, Int right) { return left + right; }
void add_in_place(Int& total, Int term) { total += term; }
std::string_view drop_first(const std::string& word) { return std::string_view(word).substr(1); }
std::vector<Int> repeat(Int value) { return std::vector<Int>(value, value); }
std::optional<Int> halve(Int value) { return is_odd(value) ? std::nullopt : std::optional(value / 2); }
void emit_twice(Int value, rk::Emit<Int>& emit) {
  emit(value);
  emit(value);
}
Int count_records(rk::Records<Int>& records) { return std::ranges::distance(records); }
void emit_counts(rk::Records<Int>& left, rk::Records<Int>& right, rk::Emit<Int>& emit) {
  emit(count_records(left) + count_records(right));
}
Int count_values(Int /*key*/, rk::Records<Int>& values) { return count_records(values); }
void accumulate(Int value, const rk::Accumulator<Int>& total) { total += value; }

struct Geometry {
  static Int cube(Int value) { return value * value * value; }
};

template <class T>
T double_value(T value) {
  return 2 * value;
}

Int multiply(Int left, Int right) { return left * right; }

TEST(PlainFunction, MergesAnAccumulator) {
  const auto product = ctx().accumulator(Int{2}, multiply);
  count_to(5, 2).foreach ([](Int value, const auto& total) { total.add(value + 1); }, product);
  EXPECT_EQ(product.value(), 2 * 120);
}

TEST(PlainFunction, MapAcceptsEveryKindOfFunction) {
  const Ints numbers = count_to(4, 4);
  EXPECT_EQ(show(numbers.map(square)), "[0,1,4,9]");
  EXPECT_EQ(show(numbers.map(&square)), "[0,1,4,9]");
  EXPECT_EQ(show(numbers.map(negate)), "[0,-1,-2,-3]");
  EXPECT_EQ(show(numbers.map(Geometry::cube)), "[0,1,8,27]");
  EXPECT_EQ(show(numbers.map(double_value<Int>)), "[0,2,4,6]");
  EXPECT_EQ(show(numbers.map(+[](Int value) { return value + 1; })), "[1,2,3,4]");
  EXPECT_EQ(show(numbers.map(scale_and_shift, 10, std::vector<Int>{1, 2, 3, 4})), "[1,12,23,34]");
}

TEST(PlainFunction, MayBeInSharedLibrary) {
  EXPECT_EQ(show(words({"fig", "pear", "plum"}, 3).map(rk::find, "r").take(2).back()), "3");
  // In glibc, `cbrt` is an ordinary symbol, and `floor` is an indirect one that depends on the processor.
  const auto numbers = doubles({8, 0.125}, 2);
  EXPECT_DOUBLE_EQ(numbers.map<double (*)(double)>(::cbrt).sum(), 2.5);
  EXPECT_EQ(show(numbers.map<double (*)(double)>(::floor)), "[8,0]");
}

TEST(PlainFunction, ExportedFunctionIsEncodedByName) {
  EXPECT_TRUE(rk::contains(rk::detail::to_bytes(rk::bind<double (*)(double)>(::floor)), "floor"));
}

TEST(PlainFunction, ReturnedViewOfParameterIsCopied) {
  const std::string suffix(100, 'x');
  EXPECT_EQ(words({"a" + suffix, "b" + suffix}, 1).map(drop_first).collect(), std::vector(2, suffix));
}

TEST(PlainFunction, WorksInTransformations) {
  const Ints numbers = count_to(4, 2);
  EXPECT_EQ(show(numbers.filter(is_odd)), "[1,3]");
  EXPECT_EQ(show(numbers.flat_map(repeat)), "[1,2,2,3,3,3]");
  EXPECT_EQ(show(numbers.flat_map<Int>(emit_twice)), "[0,0,1,1,2,2,3,3]");
  EXPECT_EQ(show(numbers.collect(halve)), "[0,1]");
  EXPECT_EQ(show(numbers.zip_partitions<Int>(count_to(3, 2), emit_counts)), "[3,4]");
  EXPECT_EQ(show(numbers.prefix_sum(add)), "[0,1,3,6]");
  EXPECT_EQ(show(numbers.sort_by(negate)), "[3,2,1,0]");
}

TEST(PlainFunction, WorksInActions) {
  const Ints numbers = count_to(5, 3);
  EXPECT_EQ(numbers.reduce(add), 10);
  EXPECT_EQ(numbers.aggregate(Int{0}, add_in_place, add), 10);
  EXPECT_EQ(numbers.min(is_greater), 4);
  EXPECT_EQ(show(numbers.run_job(count_records)), "[1,2,2]");
  const auto total = ctx().long_accumulator();
  numbers.foreach (accumulate, total);
  EXPECT_EQ(total.value(), 10);
}

TEST(PlainFunction, WorksInOperationsByKey) {
  const Pairs input = modulo_keys(count_to(5, 3), 2);
  EXPECT_EQ(show_sorted(input.map_values(square).reduce_by_key(add_in_place)), "[(0,20),(1,10)]");
  EXPECT_EQ(show_sorted(input.map_groups(count_values)), "[(0,3),(1,2)]");
}

TEST(PlainFunction, NullPointerIsRejected) {
  Int (*const function)(Int) = nullptr;
  EXPECT_FAILS(count_to(1, 1).map(function), "null pointer");
}

}  // namespace
