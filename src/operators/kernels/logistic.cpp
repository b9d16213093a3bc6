#include <algorithm>
#include <numeric>

#include <rekindle/error.hpp>
#include <rekindle/kernels.hpp>

#include "operators/kernels/common.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/kernels/logistic.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace rekindle::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<double> doubles;
constexpr std::size_t lanes = hn::MaxLanes(doubles);
using Doubles = hn::Vec<hn::ScalableTag<double>>;

constexpr std::size_t tile_rows = std::max<std::size_t>(4, lanes);

/// Advances `prefetcher` by one vector of each of `Count` rows, plus an allowance for their length prefixes.
template <std::size_t Count>
HWY_INLINE void advance_prefetcher(Prefetcher<4>& prefetcher) {
  constexpr std::size_t bytes = Count * lanes * sizeof(double);
  constexpr std::size_t steps = hwy::DivCeil(bytes, Prefetcher<4>::max_step_bytes);
  HWY_UNROLL(2)
  for (std::size_t i = 0; i < steps; ++i) prefetcher.step((bytes + bytes / 32) / steps);
}

/// The dot products of `lanes` rows with `weights`. The order of a row's additions does not depend on its lane.
HWY_INLINE Doubles compute_dot_products(const double* const* rows, const double* weights, std::size_t width,
                                        Prefetcher<4>& prefetcher) {
  Doubles sums[lanes];
  HWY_UNROLL(8)
  for (Doubles& sum : sums) sum = hn::Zero(doubles);
  std::size_t column = 0;
  for (; column + lanes <= width; column += lanes) {
    advance_prefetcher<lanes>(prefetcher);
    const Doubles weight = hn::LoadU(doubles, weights + column);
    HWY_UNROLL(8)
    for (std::size_t row = 0; row < lanes; ++row) {
      sums[row] = hn::MulAdd(hn::LoadU(doubles, rows[row] + column), weight, sums[row]);
    }
  }
  if (column < width) {
    advance_prefetcher<lanes>(prefetcher);
    const Doubles weight = hn::LoadN(doubles, weights + column, width - column);
    HWY_UNROLL(8)
    for (std::size_t row = 0; row < lanes; ++row) {
      sums[row] = hn::MulAdd(hn::LoadN(doubles, rows[row] + column, width - column), weight, sums[row]);
    }
  }
  HWY_UNROLL(3)
  for (std::size_t count = lanes / 2; count > 0; count /= 2) {
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < count; ++i) {
      sums[i] = hn::Add(hn::ConcatEven(doubles, sums[2 * i + 1], sums[2 * i]),
                        hn::ConcatOdd(doubles, sums[2 * i + 1], sums[2 * i]));
    }
  }
  return sums[0];
}

/// The rows in one slot of the three-stage pipeline. Missing rows repeat the last, with an error of 0.
struct Tile {
  const double* rows[tile_rows];
  HWY_ALIGN double margins[tile_rows];
  HWY_ALIGN double errors[tile_rows];
  HWY_ALIGN double losses[tile_rows];
  std::size_t count;
};

HWY_INLINE void compute_margins(Tile& tile, Rows samples, RowView model) {
  const std::size_t width = model.size() - 1;
  tile.count = std::min(samples.size(), tile_rows);
  HWY_UNROLL(8)
  for (std::size_t row = 0; row < tile_rows; ++row) {
    const RowView& features = samples[std::min(row, tile.count - 1)];
    check_size("add_logistic_gradient: a row", features.size(), width);
    tile.rows[row] = features.data();
  }
  Prefetcher<4> prefetcher(tile.rows[0], 1);
  for (std::size_t row = 0; row < tile_rows; row += lanes) {
    const Doubles margins =
        hn::Add(compute_dot_products(tile.rows + row, model.data(), width, prefetcher), hn::Set(doubles, model[width]));
    hn::Store(margins, doubles, tile.margins + row);
  }
}

HWY_INLINE void compute_errors(Tile& tile, const double* labels, bool with_losses) {
  const Doubles one = hn::Set(doubles, 1.0);
  HWY_UNROLL(2)
  for (std::size_t row = 0; row < tile_rows; row += lanes) {
    const std::size_t remaining_count = tile.count - std::min(tile.count, row);
    const Doubles margin = hn::Load(doubles, tile.margins + row);
    const Doubles label = hn::LoadN(doubles, labels + row, remaining_count);
    const Doubles odds = hn::Exp(doubles, hn::Neg(hn::Abs(margin)));  // of the less likely class: never overflows
    const Doubles probability = hn::Div(hn::IfThenElse(hn::IsNegative(margin), odds, one), hn::Add(one, odds));
    // A non-finite margin propagates as NaN instead of saturating the probability.
    const Doubles error = hn::MulAdd(margin, hn::Zero(doubles), hn::Sub(probability, label));
    hn::Store(hn::IfThenElseZero(hn::FirstN(doubles, remaining_count), error), doubles, tile.errors + row);
    if (!with_losses) continue;
    const Doubles linear = hn::NegMulAdd(label, margin, hn::ZeroIfNegative(margin));
    hn::Store(hn::Add(hn::Log1p(doubles, odds), linear), doubles, tile.losses + row);
  }
}

HWY_INLINE void add_tile(const Tile& tile, std::size_t width, double* gradient, double* loss) {
  Doubles errors[tile_rows];
  const double* rows[tile_rows];
  double intercept = gradient[width];
  HWY_UNROLL(8)
  for (std::size_t row = 0; row < tile_rows; ++row) {
    errors[row] = hn::Set(doubles, tile.errors[row]);
    rows[row] = tile.rows[row];
    intercept += tile.errors[row];
  }
  gradient[width] = intercept;
  Prefetcher<4> prefetcher(rows[0], 0);
  std::size_t column = 0;
  for (; column + lanes <= width; column += lanes) {
    Doubles sum = hn::LoadU(doubles, gradient + column);
    HWY_UNROLL(8)
    for (std::size_t row = 0; row < tile_rows; ++row)
      sum = hn::MulAdd(errors[row], hn::LoadU(doubles, rows[row] + column), sum);
    hn::StoreU(sum, doubles, gradient + column);
    advance_prefetcher<tile_rows>(prefetcher);
  }
  if (column < width) {
    Doubles sum = hn::LoadN(doubles, gradient + column, width - column);
    HWY_UNROLL(8)
    for (std::size_t row = 0; row < tile_rows; ++row) {
      sum = hn::MulAdd(errors[row], hn::LoadN(doubles, rows[row] + column, width - column), sum);
    }
    hn::StoreN(sum, doubles, gradient + column, width - column);
    advance_prefetcher<tile_rows>(prefetcher);
  }
  if (loss != nullptr) *loss = std::accumulate(tile.losses, tile.losses + tile.count, *loss);
}

}  // namespace

// Software pipelining: each of three tiles is in a different stage, so no stage waits for the previous one, and
// memory is read column a constant rate.
void add_logistic_gradient_impl(Rows samples, const double* labels, RowView model, double* gradient, double* loss) {
  Tile pipeline[4];
  const std::size_t tile_count = hwy::DivCeil(samples.size(), tile_rows);
  for (std::size_t i = 0; i < tile_count + 2; ++i) {
    if (i < tile_count) compute_margins(pipeline[i % 4], samples.subspan(i * tile_rows), model);
    if (i >= 1 && i <= tile_count) compute_errors(pipeline[(i - 1) % 4], labels + (i - 1) * tile_rows, loss != nullptr);
    if (i >= 2) add_tile(pipeline[(i - 2) % 4], model.size() - 1, gradient, loss);
  }
}

}  // namespace rekindle::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rekindle::kernels {

HWY_EXPORT(add_logistic_gradient_impl);

void add_logistic_gradient(Rows rows, RowView labels, RowView model, std::span<double> gradient, double* loss) {
  if (model.empty()) throw InputError("add_logistic_gradient: model is empty, but must hold at least the intercept");
  check_size("add_logistic_gradient: the gradient", gradient.size(), model.size());
  check_size("add_logistic_gradient: the list of labels", labels.size(), rows.size());
  HWY_DYNAMIC_DISPATCH(add_logistic_gradient_impl)(rows, labels.data(), model, gradient.data(), loss);
}

}  // namespace rekindle::kernels
#endif
