// Each kernel against a scalar loop, on every instruction set that this CPU has.
#include "operators/kernels/common.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <numeric>
#include <random>

#include <rekindle/error.hpp>
#include <rekindle/kernels.hpp>

namespace rekindle::kernels {
namespace {

using Numbers = std::vector<double>;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t widths[] = {1, 2, 3, 7, 8, 16, 17, 33, 70};

class Kernels : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Numbers draw_normal(std::size_t count, double mean = 0, double deviation = 1) {
    Numbers numbers(count);
    std::normal_distribution<double> draw(mean, deviation);
    for (double& number : numbers) number = draw(random_);
    return numbers;
  }

  template <class T, class Add>
  void for_each_random_batch(const std::vector<T>& records, Add add) {
    for (std::span<const T> remaining(records); !remaining.empty();) {
      const std::size_t size = std::min<std::size_t>(remaining.size(), random_() % 75);
      add(remaining.first(size));
      remaining = remaining.subspan(size);
    }
  }

 private:
  std::mt19937_64 random_{1};
};

std::vector<RowView> split_into_rows(const Numbers& cells, std::size_t width) {
  std::vector<RowView> rows;
  for (std::size_t offset = 0; offset < cells.size(); offset += width) rows.emplace_back(cells.data() + offset, width);
  return rows;
}

void expect_near(const Numbers& actual, const Numbers& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], tolerance) << "element " << i;
}

void expect_exact_labels(const Numbers& cells, const Numbers& coordinates, std::size_t width) {
  const Centers centers(coordinates, width);
  const auto rows = split_into_rows(cells, width);
  std::vector<std::uint32_t> labels(rows.size());
  nearest_centers(rows, centers, labels);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::uint32_t nearest = 0;
    for (std::uint32_t c = 1; c < centers.size(); ++c) {
      if (squared_distance(rows[row], centers[c]) < squared_distance(rows[row], centers[nearest])) nearest = c;
    }
    ASSERT_EQ(labels[row], nearest) << "row " << row << ", width " << width << ", k " << centers.size();
  }
}

TEST_P(Kernels, VectorArithmetic) {
  for (const std::size_t size : widths) {
    Numbers left = draw_normal(size);
    const Numbers right = draw_normal(size);
    double product = 0;
    double distance = 0;
    Numbers sum(size);
    for (std::size_t i = 0; i < size; ++i) {
      product += left[i] * right[i];
      distance += std::pow(left[i] - right[i], 2);
      sum[i] = left[i] + 0.3 * right[i];
    }
    EXPECT_NEAR(dot(left, right), product, 1e-12);
    EXPECT_NEAR(squared_distance(left, right), distance, 1e-12);
    add_scaled(left, 0.3, right, left);
    expect_near(left, sum, 1e-14);
  }
}

TEST_P(Kernels, SparseProduct) {
  const std::uint32_t starts[] = {0, 2, 2, 3};
  const std::uint32_t columns[] = {0, 2, 1};
  const double values[] = {2, 3, 4};
  Numbers out(3, -1);
  multiply({starts, columns, values}, Numbers{1, 10, 100}, out);
  EXPECT_EQ(out, (Numbers{302, 0, 40}));
}

TEST_P(Kernels, NearestCentersAtAnyShapeAndScale) {
  for (const std::size_t width : widths) {
    for (const std::size_t k : {1, 2, 5, 8, 43, 130}) {
      for (const auto& [mean, deviation] : {std::pair{0.0, 1.0}, {1e9, 1.0}, {0.0, 1e-60}, {0.0, 1e60}}) {
        expect_exact_labels(draw_normal(101 * width, mean, deviation), draw_normal(k * width, mean, deviation), width);
      }
    }
  }
}

TEST_P(Kernels, NearestCentersResolveNearTiesExactly) {
  for (const std::size_t width : widths) {
    Numbers coordinates = draw_normal(6 * width);
    for (const double offset : {0.0, 1e-12, 1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2}) {
      Numbers cells = draw_normal(200 * width, 0, offset + 1e-300);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] += (coordinates[i % width] + coordinates[(1 + i / width % 5) * width + i % width]) / 2;
      }
      expect_exact_labels(cells, coordinates, width);
    }
    std::copy_n(coordinates.begin(), width, coordinates.end() - width);  // a duplicate centre
    expect_exact_labels(draw_normal(100 * width), coordinates, width);
    expect_exact_labels(draw_normal(100 * width, 0, 1e45), coordinates, width);  // too large for a float
    coordinates[width] = 1e25;
    expect_exact_labels(draw_normal(100 * width), coordinates, width);
  }
}

// One ambiguous row among many unambiguous ones, so that the coarse filter stays in use.
TEST_P(Kernels, NearestCentersResolveRareAmbiguousRows) {
  for (const std::size_t width : widths) {
    const Numbers coordinates = draw_normal(4 * width);
    for (const auto& [mean, deviation] : {std::pair{0.0, 1e-5},
                                          {0.0, 1e-4},
                                          {0.0, 1e-3},
                                          {0.0, 3.0},
                                          {0.0, 10.0},
                                          {-1e3, 1.0},
                                          {0.0, 1e5},
                                          {0.0, 1e45}}) {
      Numbers cells;
      for (std::size_t row = 0; row < 2000; ++row) {
        const Numbers noise = row % 33 == 0 ? draw_normal(width, mean, deviation) : Numbers();
        for (std::size_t offset = 0; offset < width; ++offset) {
          const double coordinate = coordinates[row % 4 * width + offset];
          cells.push_back(noise.empty()
                              ? coordinate
                              : (coordinate + coordinates[(row + 1) % 4 * width + offset]) / 2 + noise[offset]);
        }
      }
      expect_exact_labels(cells, coordinates, width);
    }
  }
}

TEST_P(Kernels, LloydSumsMatchScalarLoop) {
  for (const std::size_t width : widths) {
    const Numbers cells = draw_normal(300 * width);
    const auto rows = split_into_rows(cells, width);
    const Centers centers(draw_normal(5 * width), width);
    std::vector<std::uint32_t> labels(rows.size());
    nearest_centers(rows, centers, labels);
    Numbers expected(5 * width);
    std::vector<std::int64_t> expected_counts(5);
    for (std::size_t i = 0; i < cells.size(); ++i) expected[labels[i / width] * width + i % width] += cells[i];
    for (const std::uint32_t label : labels) ++expected_counts[label];

    Numbers sums(5 * width);
    std::vector<std::int64_t> counts(5);
    for_each_random_batch(rows, [&](Rows batch) { add_to_nearest(batch, centers, sums, counts); });
    EXPECT_EQ(sums, expected);
    EXPECT_EQ(counts, expected_counts);
  }
}

TEST_P(Kernels, LloydSumsAreBitwiseEqualWithLeads) {
  for (const std::size_t width : widths) {
    for (const double scale : {1.0, 1e-18, 1e18, 1e-60}) {
      const Numbers cells = draw_normal(1100 * width, 0, scale);
      const auto rows = split_into_rows(cells, width);
      Numbers coordinates = draw_normal(5 * width, 0, scale);
      Centers previous(coordinates, width);
      std::vector<Lead> leads(rows.size());
      leads[0] = {99, 1};  // no such centre
      for (const double displacement : {0.0, 1e-4, 0.01, 0.01, 0.1, 0.0, 3.0, 0.03}) {
        add_scaled(coordinates, displacement, draw_normal(coordinates.size(), 0, scale), coordinates);
        const Centers centers(coordinates, width);
        std::vector<std::uint32_t> labels(rows.size());
        nearest_centers(rows, centers, labels);
        Numbers expected(5 * width);
        for (std::size_t i = 0; i < cells.size(); ++i) expected[labels[i / width] * width + i % width] += cells[i];
        Numbers sums(5 * width);
        std::vector<std::int64_t> counts(5);
        const auto add = [&](Rows batch) {
          const auto batch_leads = std::span(leads).subspan(batch.data() - rows.data(), batch.size());
          if (scale == 1) {
            add_to_nearest(batch, centers, previous, batch_leads, sums, counts);
          } else {
            add_to_nearest(batch, centers, Displacements(previous, centers), batch_leads, sums, counts);
          }
        };
        if (displacement == 0.01) {
          for_each_random_batch(rows, add);
        } else {
          add(rows);
        }
        ASSERT_EQ(sums, expected) << "width " << width << ", scale " << scale << ", displacement " << displacement;
        EXPECT_EQ(counts[2], std::ranges::count(labels, 2));
        previous = centers;
      }
    }
  }
}

TEST_P(Kernels, MarginApproximatesGapBetweenTwoSmallestDistances) {
  const Numbers cells{1, 0};
  const Centers centers({0, 0, 4, 4, -11, 5}, 2);
  Lead lead;
  Numbers sums(6);
  std::vector<std::int64_t> counts(3);
  add_to_nearest(split_into_rows(cells, 2), centers, centers, {&lead, 1}, sums, counts);
  EXPECT_EQ(lead.label, 0);
  EXPECT_TRUE(lead.margin > 3.9 && lead.margin <= 5 - 1) << lead.margin;
}

TEST_P(Kernels, LogisticGradient) {
  for (const std::size_t width : widths) {
    for (const double size : {0.3, 2000.0}) {
      const Numbers cells = draw_normal(300 * width);
      const Numbers model = draw_normal(width + 1, 0, size);
      const auto rows = split_into_rows(cells, width);
      Numbers labels;
      Numbers expected(width + 1);
      double expected_loss = 0;
      for (const RowView row : rows) {
        const double label = labels.emplace_back(labels.size() % 3 == 0 ? 1 : 0);
        const double margin = std::inner_product(row.begin(), row.end(), model.begin(), model.back());
        const double error = 1 / (1 + std::exp(-margin)) - label;
        for (std::size_t i = 0; i <= width; ++i) expected[i] += error * (i < width ? row[i] : 1);
        expected_loss += (margin > 40 ? margin : std::log1p(std::exp(margin))) - label * margin;
      }
      Numbers whole(width + 1);
      double loss = 0;
      add_logistic_gradient(rows, labels, model, whole, &loss);
      expect_near(whole, expected, 1e-9);
      EXPECT_NEAR(loss / expected_loss, 1, 1e-13);

      Numbers batched(width + 1);
      double batched_loss = 0;
      for_each_random_batch(rows, [&](Rows batch) {
        const RowView batch_labels(labels.data() + (batch.data() - rows.data()), batch.size());
        add_logistic_gradient(batch, batch_labels, model, batched, &batched_loss);
      });
      EXPECT_EQ(batched, whole);
      EXPECT_EQ(batched_loss, loss);
    }
  }
}

TEST_P(Kernels, MomentsSkipNanAndAreStableForLargeMean) {
  for (const std::size_t width : widths) {
    Numbers cells = draw_normal(300 * width, 1e8);
    for (std::size_t i = 0; i < cells.size(); i += 13) cells[i] = not_a_number;
    const auto rows = split_into_rows(cells, width);
    std::vector<Moments> whole(width);
    std::vector<Moments> batched(width);
    std::vector<Moments> head(width);
    std::vector<Moments> tail(width);
    add_moments(rows, whole);
    for_each_random_batch(rows, [&](Rows batch) { add_moments(batch, batched); });
    add_moments(Rows(rows).first(70), head);
    add_moments(Rows(rows).subspan(70), tail);
    for (std::size_t column = 0; column < width; ++column) {
      Numbers present;
      for (const RowView row : rows) {
        if (!std::isnan(row[column])) present.push_back(row[column]);
      }
      long double mean = 0;
      long double squares = 0;
      for (const double value : present) mean += static_cast<long double>(value) / present.size();
      for (const double value : present) squares += (value - mean) * (value - mean);
      EXPECT_EQ(batched[column].mean, whole[column].mean);
      EXPECT_EQ(batched[column].squared_deviations, whole[column].squared_deviations);
      head[column].merge(tail[column]);
      for (const Moments& moments : {whole[column], head[column]}) {
        EXPECT_EQ(moments.count, present.size());
        EXPECT_NEAR(moments.mean, mean, 1e-6);
        EXPECT_NEAR(moments.squared_deviations / squares, 1, 1e-7);
        EXPECT_EQ(moments.min, std::ranges::min(present));
        EXPECT_EQ(moments.max, std::ranges::max(present));
      }
    }
  }
}

TEST_P(Kernels, ScatterAndItsProducts) {
  for (const std::size_t width : widths) {
    const Numbers cells = draw_normal(150 * width);
    const Numbers mean = draw_normal(width);
    const Numbers vectors = draw_normal(2 * width);
    const auto rows = split_into_rows(cells, width);
    Numbers whole(width * width);
    Numbers batched(width * width);
    Numbers products(2 * width);
    Numbers expected_products(2 * width);
    add_scatter(rows, mean, whole);
    for_each_random_batch(rows, [&](Rows batch) { add_scatter(batch, mean, batched); });
    add_scatter_products(rows, mean, vectors, products);
    EXPECT_EQ(batched, whole);
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t j = 0; j < width; ++j) {
        double expected = 0;
        for (const RowView row : rows) expected += (row[i] - mean[i]) * (row[j] - mean[j]);
        ASSERT_NEAR(whole[std::max(i, j) * width + std::min(i, j)], expected, 1e-10);
        for (const std::size_t offset : {std::size_t{0}, width})
          expected_products[offset + i] += expected * vectors[offset + j];
      }
    }
    expect_near(products, expected_products, 1e-9);
  }
}

TEST_P(Kernels, MismatchedSizesAreRejected) {
  const Numbers cells = draw_normal(6);
  Numbers out(3);
  std::vector<std::uint32_t> labels(2);
  EXPECT_THROW(dot(cells, out), InputError);
  EXPECT_THROW(Centers(cells, 4), InputError);
  EXPECT_THROW(Centers({not_a_number}, 1), InputError);
  EXPECT_THROW(nearest_centers(split_into_rows(cells, 3), Centers(cells, 2), labels), InputError);
  EXPECT_THROW(add_scatter(split_into_rows(cells, 3), out, out), InputError);
}

INSTANTIATE_TEST_SUITE_P(EachInstructionSet, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& test) { return std::string(hwy::TargetName(test.param)); });

}  // namespace
}  // namespace rekindle::kernels
