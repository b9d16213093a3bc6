#include <algorithm>

#include <rekindle/error.hpp>
#include <rekindle/kernels.hpp>

#include "operators/kernels/common.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/kernels/moments.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rekindle::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<double> doubles;
constexpr std::size_t lanes = hn::MaxLanes(doubles);
using Doubles = hn::Vec<hn::ScalableTag<double>>;

constexpr std::size_t tile_rows = 64;

HWY_INLINE Doubles load_field(std::span<const Moments> columns, double Moments::* field) {
  HWY_ALIGN double values[lanes] = {};
  for (std::size_t lane = 0; lane < columns.size(); ++lane) values[lane] = columns[lane].*field;
  return hn::Load(doubles, values);
}

HWY_INLINE void store_field(Doubles vector, std::span<Moments> columns, double Moments::* field) {
  HWY_ALIGN double values[lanes];
  hn::Store(vector, doubles, values);
  for (std::size_t lane = 0; lane < columns.size(); ++lane) columns[lane].*field = values[lane];
}

/// Updates up to `lanes` columns, the first of which is `first_column`.
void add_strip(Rows rows, std::size_t first_column, std::span<Moments> columns) {
  const Doubles one = hn::Set(doubles, 1.0);
  Doubles count = load_field(columns, &Moments::count);
  Doubles mean = load_field(columns, &Moments::mean);
  Doubles squares = load_field(columns, &Moments::squared_deviations);
  Doubles min = load_field(columns, &Moments::min);
  Doubles max = load_field(columns, &Moments::max);
  for (const RowView row : rows) {
    prefetch_ahead(row.data() + first_column);
    const Doubles cells = hn::LoadN(doubles, row.data() + first_column, columns.size());
    const auto present = hn::Eq(cells, cells);
    count = hn::MaskedAddOr(count, present, count, one);
    const Doubles deviation = hn::IfThenElseZero(present, hn::Sub(cells, mean));
    mean = hn::MulAdd(deviation, hn::Div(one, hn::Max(count, one)), mean);
    squares = hn::MulAdd(deviation, hn::IfThenElseZero(present, hn::Sub(cells, mean)), squares);
    min = hn::MaskedMinOr(min, present, min, cells);
    max = hn::MaskedMaxOr(max, present, max, cells);
  }
  store_field(count, columns, &Moments::count);
  store_field(mean, columns, &Moments::mean);
  store_field(squares, columns, &Moments::squared_deviations);
  store_field(min, columns, &Moments::min);
  store_field(max, columns, &Moments::max);
}

constexpr std::size_t block_height = 4;
constexpr std::size_t block_width = 2 * lanes;

/// Adds the tile's outer products to the block of `scatter` whose corner is (top, left).
void add_block(const double* tile, std::size_t row_count, std::size_t stride, std::size_t top, std::size_t left,
               std::size_t width, double* scatter) {
  const std::size_t sizes[2] = {width - left, width - std::min(width, left + lanes)};
  Doubles sums[block_height][2];
  HWY_UNROLL(8)
  for (std::size_t i = 0; i < 2 * block_height; ++i) {
    const std::size_t size = top + i / 2 < width ? sizes[i % 2] : 0;
    sums[i / 2][i % 2] = hn::LoadN(doubles, scatter + (top + i / 2) * width + left + i % 2 * lanes, size);
  }
  for (const double* row = tile; row != tile + row_count * stride; row += stride) {
    const Doubles low = hn::Load(doubles, row + left);
    const Doubles high = hn::Load(doubles, row + left + lanes);
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < block_height; ++i) {
      const Doubles factor = hn::Set(doubles, row[top + i]);
      sums[i][0] = hn::MulAdd(factor, low, sums[i][0]);
      sums[i][1] = hn::MulAdd(factor, high, sums[i][1]);
    }
  }
  HWY_UNROLL(8)
  for (std::size_t i = 0; i < 2 * block_height; ++i) {
    const std::size_t size = top + i / 2 < width ? sizes[i % 2] : 0;
    hn::StoreN(sums[i / 2][i % 2], doubles, scatter + (top + i / 2) * width + left + i % 2 * lanes, size);
  }
}

}  // namespace

void add_moments_impl(Rows rows, std::span<Moments> columns) {
  for (std::size_t first = 0; first < rows.size(); first += tile_rows) {
    const Rows tile = rows.subspan(first, std::min(tile_rows, rows.size() - first));
    for (std::size_t offset = 0; offset < columns.size(); offset += lanes) {
      add_strip(tile, offset, columns.subspan(offset, std::min(lanes, columns.size() - offset)));
    }
  }
}

void add_scatter_impl(Rows rows, RowView mean, double* scatter) {
  const std::size_t width = mean.size();
  // The extra vector avoids cache set conflicts between rows if `width` is a power of two.
  const std::size_t stride = hwy::RoundUpTo(width, std::max(block_width, block_height)) + lanes;
  thread_local hwy::AlignedVector<double> buffer;
  buffer.resize(tile_rows * stride);
  double* tile = buffer.data();
  for (std::size_t first = 0; first < rows.size(); first += tile_rows) {
    const std::size_t count = std::min(tile_rows, rows.size() - first);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t offset = 0; offset < width; offset += lanes) {
        const double* cells = rows[first + row].data() + offset;
        prefetch_ahead(cells);
        hn::Store(hn::Sub(hn::LoadN(doubles, cells, width - offset),
                          hn::LoadN(doubles, mean.data() + offset, width - offset)),
                  doubles, tile + row * stride + offset);
      }
    }
    for (std::size_t top = 0; top < width; top += block_height) {
      for (std::size_t left = 0; left < std::min(width, top + block_height); left += block_width) {
        add_block(tile, count, stride, top, left, width, scatter);
      }
    }
  }
}

}  // namespace rekindle::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rekindle::kernels {

HWY_EXPORT(add_moments_impl);
HWY_EXPORT(add_scatter_impl);

void Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  const double weight = other.count / (count + other.count);
  const double mean_difference = other.mean - mean;
  squared_deviations += other.squared_deviations + mean_difference * (count * weight) * mean_difference;
  mean += mean_difference * weight;
  count += other.count;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

void add_moments(Rows rows, std::span<Moments> columns) {
  for (const RowView row : rows) check_size("add_moments: a row", row.size(), columns.size());
  HWY_DYNAMIC_DISPATCH(add_moments_impl)(rows, columns);
}

void add_scatter(Rows rows, RowView mean, std::span<double> scatter) {
  for (const RowView row : rows) check_size("add_scatter: a row", row.size(), mean.size());
  check_size("add_scatter: the matrix", scatter.size(), mean.size() * mean.size());
  HWY_DYNAMIC_DISPATCH(add_scatter_impl)(rows, mean, scatter.data());
}

void add_scatter_products(Rows rows, RowView mean, RowView vectors, std::span<double> products) {
  const std::size_t width = mean.size();
  if (width == 0 || vectors.size() % width != 0) {
    throw InputError("add_scatter_products: the size of vectors, " + std::to_string(vectors.size()) +
                     ", is not a multiple of the size of mean, " + std::to_string(width));
  }
  check_size("add_scatter_products: the matrix of products", products.size(), vectors.size());
  std::vector<double> centered(width);
  for (const RowView row : rows) {
    check_size("add_scatter_products: a row", row.size(), width);
    add_scaled(row, -1, mean, centered);
    for (std::size_t offset = 0; offset < vectors.size(); offset += width) {
      const std::span<double> product = products.subspan(offset, width);
      add_scaled(product, dot(centered, vectors.subspan(offset, width)), centered, product);
    }
  }
}

}  // namespace rekindle::kernels
#endif
