// The forms of merge function that compile. tests/cli/test_compile_errors.py has those that do not.
#include "unit/api/support.hpp"

namespace {

template <class State, class F, class... Args>
State apply_merge(State state, const State& other, F function, const Args&... arguments) {
  rk::detail::merge_into(state, rk::bind(function, arguments...), rk::detail::make_view<State>(other));
  return state;
}

struct Overloaded {
  void operator()(Int& total, Int term) const { total += term; }
  void operator()(std::string& total, const std::string& term) const { total += term; }
};

struct FinalGeneric final {
  void operator()(auto& total, const auto& term) const { total += term; }
};

TEST(MergeFunction, MayModifyItsFirstParameterThroughAnyMutableReference) {
  const auto add = [](auto function, auto... arguments) { return apply_merge<Int>(1, 2, function, arguments...); };
  EXPECT_EQ(add([](Int& total, Int term) { total += term; }), 3);
  EXPECT_EQ(add([](Int& total, auto term) { total += term; }), 3);
  EXPECT_EQ(add([](auto& total, Int term) { total += term; }), 3);
  EXPECT_EQ(add([](auto&& total, auto&& term) { total += term; }), 3);
  EXPECT_EQ(add([](auto&&... values) { (values += ...); }), 3);
  EXPECT_EQ(add([](std::integral auto& total, auto term, auto factor) { total += term * factor; }, 10), 21);
  EXPECT_EQ(add([](std::reference_wrapper<Int> total, Int term) { total.get() += term; }), 3);
  EXPECT_EQ(add(FinalGeneric{}), 3);
  EXPECT_EQ(add(Overloaded{}), 3);
  EXPECT_EQ(apply_merge<std::string>("a", "b", Overloaded{}), "ab");
}

TEST(MergeFunction, MayModifyItsFirstParameterThroughAMutableSpan) {
  const auto add = [](auto function) { return show(apply_merge<rk::Row>({1}, {2}, function)); };
  EXPECT_EQ(add([](std::span<double> total, rk::RowView term) { total[0] += term[0]; }), "[3]");
  EXPECT_EQ(add([](std::span<double> total, const auto& term) { total[0] += term[0]; }), "[3]");
}

TEST(MergeFunction, MayTakeItsFirstParameterByValueIfItReturnsTheResult) {
  EXPECT_EQ(apply_merge<Int>(1, 2, [](auto total, auto term) { return total += term; }), 3);
  EXPECT_EQ(apply_merge<std::string>("a", "b", [](std::string&& total, rk::Text term) { return total + term; }), "ab");
}

}  // namespace
