#include <gmock/gmock.h>

#include <cfloat>
#include <set>

#include <rekindle/detail/operators/hyper_log_log.hpp>
#include <rekindle/error.hpp>
#include <rekindle/exact_sum.hpp>
#include <rekindle/random.hpp>
#include <rekindle/stats.hpp>

namespace {

using namespace rekindle;
using testing::ElementsAre;
using Values = std::vector<double>;
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Also checks that adding one by one, in three parts, gives the same sum.
double sum_exactly(const Values& terms) {
  ExactSum parts[3];
  for (std::size_t i = 0; i < terms.size(); ++i) parts[i % 3].add(terms[i]);
  parts[0].merge(parts[1]);
  parts[0].merge(parts[2]);
  ExactSum batched;
  batched.add_all(terms);
  EXPECT_THAT(batched.value(), testing::Conditional(std::isnan(parts[0].value()), testing::IsNan(), parts[0].value()));
  return batched.value();
}

TEST(ExactSum, RoundsOnceToNearestEven) {
  EXPECT_EQ(sum_exactly({}), 0);
  EXPECT_EQ(sum_exactly({1e16, 1, -1e16, 1}), 2);
  EXPECT_EQ(sum_exactly({0x1p53, 1}), 0x1p53);
  EXPECT_EQ(sum_exactly({0x1p53, 1, DBL_TRUE_MIN}), 0x1p53 + 2);
  EXPECT_EQ(sum_exactly({-0x1p53, -3, DBL_TRUE_MIN}), -0x1p53 - 2);
  EXPECT_EQ(sum_exactly({DBL_MAX, DBL_MAX, -DBL_MAX}), DBL_MAX);
  EXPECT_EQ(sum_exactly(Values(9000, -DBL_MAX)), -inf);
  EXPECT_EQ(sum_exactly({1, inf}), inf);
  EXPECT_TRUE(std::isnan(sum_exactly({inf, -inf})));
  EXPECT_TRUE(std::isnan(sum_exactly({0, not_a_number})));
}

TEST(ExactSum, IsExactUnderCancellation) {
  Random random(3);
  for (int trial = 0; trial < 400; ++trial) {
    const auto spread = 1 + random.uniform_integer(200);
    const int lowest = static_cast<int>(random.uniform_integer(2100 - spread)) - 1076;
    const double sign = trial % 2 == 0 ? 1 : -1;
    Values terms(1 + random.uniform_integer(1200));
    for (double& term : terms)
      term = sign * std::ldexp(random.uniform(), lowest + static_cast<int>(random.uniform_integer(spread)));
    const double remainder = terms.front();
    for (std::size_t i = terms.size(); i-- > 1;) terms.push_back(-terms[i]);
    ASSERT_EQ(sum_exactly(terms), remainder);
  }
}

TEST(ExactSum, AgreesWithOneHardwareAdditionAtAnyMagnitude) {
  Random random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    const int exponent = static_cast<int>(random.uniform_integer(2100)) - 1076;
    const double a = std::ldexp(random.uniform(-1, 1), exponent);
    const double b = std::ldexp(random.uniform(-1, 1), exponent - static_cast<int>(random.uniform_integer(70)));
    ASSERT_EQ(sum_exactly({1e300, a, b, -1e300}), a + b);
  }
}

TEST(ExactSum, AgreesWithIntegersOverManyTerms) {
  Random random(2);
  Values terms;
  __int128_t expected = 0;
  for (int i = 0; i < 50'000; ++i) {
    terms.push_back(std::floor(std::ldexp(random.uniform(-0.1, 1), static_cast<int>(random.uniform_integer(100)))));
    expected += static_cast<__int128_t>(terms.back());
  }
  EXPECT_EQ(sum_exactly(terms), static_cast<double>(expected));
}

TEST(Stats, IsStableForLargeMean) {
  Values values;
  Stats incremental;
  for (int i = 0; i < 101; ++i) incremental.add(values.emplace_back(1e12 + i));
  for (const auto& stats : {Stats(values), incremental}) {
    EXPECT_EQ(stats.count(), 101);
    EXPECT_DOUBLE_EQ(stats.mean(), 1e12 + 50);
    EXPECT_NEAR(stats.variance(), (101 * 101 - 1) / 12.0, 1e-9);
    EXPECT_EQ(stats.min(), 1e12);
    EXPECT_EQ(stats.max(), 1e12 + 100);
  }
}

TEST(Stats, NanAndInfinityAreIndependentOfPosition) {
  for (const auto& values : {Values{not_a_number, 1, 3}, Values{1, not_a_number, 3}, Values{3, 1, not_a_number}}) {
    Stats incremental;
    for (const double value : values) incremental.add(value);
    for (const auto& stats : {Stats(values), incremental}) {
      EXPECT_EQ(stats.min(), 1);
      EXPECT_TRUE(std::isnan(stats.max()) && std::isnan(stats.mean()));
    }
  }
  Stats stats(Values{inf, 1});
  stats.add(2);
  EXPECT_EQ(stats.mean(), inf);
}

TEST(Histogram, EveryEdgeFallsInItsOwnBin) {
  for (auto histogram : {Histogram::with_uniform_bins(0.1, 0.8, 7), Histogram::with_uniform_bins(-DBL_MAX, DBL_MAX, 7),
                         Histogram::with_edges({-inf, 0, 1, 2, 4, 8, 16, inf})}) {
    histogram.add(histogram.edges);
    EXPECT_THAT(histogram.counts, ElementsAre(1, 1, 1, 1, 1, 1, 2));
  }
  EXPECT_THROW(Histogram::with_edges({0, not_a_number}), InputError);
}

TEST(HyperLogLog, StaysWithinFourDeviationsAtEverySize) {
  const auto sketch = detail::HyperLogLog::from_relative_sd(0.02);
  std::vector<std::uint8_t> ranks(sketch.get_register_count());
  Random random(3);
  for (std::uint64_t distinct_count = 0; distinct_count <= 1 << 21; ++distinct_count) {
    if (std::popcount(distinct_count) <= 1) {
      EXPECT_NEAR(sketch.estimate(ranks), distinct_count, 0.08 * distinct_count);
    }
    const auto hash = random();
    detail::HyperLogLog::update_register(ranks.data(), sketch.make_observation(hash));
  }
}

TEST(Random, StreamsAreReproducibleAndDistinct) {
  std::set<std::uint64_t> first_draws;
  for (int seed = 0; seed < 100; ++seed) {
    for (int stream = 0; stream < 100; ++stream) first_draws.insert(Random(seed, stream)());
  }
  EXPECT_EQ(first_draws.size(), 10'000);
  EXPECT_TRUE(first_draws.contains(Random(7, 9)()));
}

TEST(Random, DistributionsHaveExpectedMoments) {
  Random random(4);
  const auto expect_moments = [](auto draw, double mean, double variance) {
    Stats stats;
    for (int i = 0; i < 200'000; ++i) stats.add(static_cast<double>(draw()));
    EXPECT_NEAR(stats.mean(), mean, 0.01 * std::sqrt(variance));
    EXPECT_NEAR(stats.variance(), variance, 0.03 * variance);
  };
  expect_moments([&] { return random.uniform(); }, 0.5, 1.0 / 12);
  expect_moments([&] { return random.uniform_integer(6); }, 2.5, 35.0 / 12);
  expect_moments([&] { return random.normal(); }, 0, 1);
  expect_moments([&] { return random.exponential(); }, 1, 1);
}

}  // namespace
