#include <fmt/format.h>
#include <rekindle/error.hpp>
#include <rekindle/kernels.hpp>

#include "operators/kernels/common.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/kernels/vectors.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rekindle::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<double> doubles;
constexpr std::size_t lanes = hn::MaxLanes(doubles);
using Doubles = hn::Vec<hn::ScalableTag<double>>;

const char* get_target_name() { return hwy::TargetName(HWY_TARGET); }

template <bool Distance>
HWY_INLINE Doubles add_term(Doubles left, Doubles right, Doubles sum) {
  if constexpr (Distance) left = right = hn::Sub(left, right);
  return hn::MulAdd(left, right, sum);
}

template <bool Distance>
HWY_INLINE double sum_terms(const double* left, const double* right, std::size_t size) {
  Doubles sums[4] = {hn::Zero(doubles), hn::Zero(doubles), hn::Zero(doubles), hn::Zero(doubles)};
  std::size_t index = 0;
  while (index + 4 * lanes <= size) {
    HWY_UNROLL(4)
    for (Doubles& sum : sums) {
      sum = add_term<Distance>(hn::LoadU(doubles, left + index), hn::LoadU(doubles, right + index), sum);
      index += lanes;
    }
  }
  Doubles sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
  for (; index < size; index += lanes) {
    sum = add_term<Distance>(hn::LoadN(doubles, left + index, size - index),
                             hn::LoadN(doubles, right + index, size - index), sum);
  }
  return hn::ReduceSum(doubles, sum);
}

double dot_impl(const double* left, const double* right, std::size_t size) {
  return sum_terms<false>(left, right, size);
}

double squared_distance_impl(const double* left, const double* right, std::size_t size) {
  return sum_terms<true>(left, right, size);
}

void add_scaled_impl(const double* base, double factor, const double* step, double* out, std::size_t size) {
  const Doubles scale = hn::Set(doubles, factor);
  std::size_t index = 0;
  for (; index + lanes <= size; index += lanes) {
    hn::StoreU(hn::MulAdd(scale, hn::LoadU(doubles, step + index), hn::LoadU(doubles, base + index)), doubles,
               out + index);
  }
  const std::size_t remaining_count = size - index;
  hn::StoreN(hn::MulAdd(scale, hn::LoadN(doubles, step + index, remaining_count),
                        hn::LoadN(doubles, base + index, remaining_count)),
             doubles, out + index, remaining_count);
}

}  // namespace rekindle::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rekindle::kernels {

HWY_EXPORT(get_target_name);
HWY_EXPORT(dot_impl);
HWY_EXPORT(squared_distance_impl);
HWY_EXPORT(add_scaled_impl);

void throw_size_mismatch(const char* subject, std::size_t actual, std::size_t expected) {
  throw InputError(fmt::format("{} has {} elements, expected {}", subject, actual, expected));
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(get_target_name)(); }

double dot(RowView left, RowView right) {
  check_size("dot: the second vector", right.size(), left.size());
  return HWY_DYNAMIC_DISPATCH(dot_impl)(left.data(), right.data(), left.size());
}

double squared_distance(RowView left, RowView right) {
  check_size("squared_distance: the second vector", right.size(), left.size());
  return HWY_DYNAMIC_DISPATCH(squared_distance_impl)(left.data(), right.data(), left.size());
}

void add_scaled(RowView base, double factor, RowView step, std::span<double> out) {
  check_size("add_scaled: the step", step.size(), base.size());
  check_size("add_scaled: the output", out.size(), base.size());
  HWY_DYNAMIC_DISPATCH(add_scaled_impl)(base.data(), factor, step.data(), out.data(), base.size());
}

// Not vectorised: rows are short, and the loop is memory-bound.
void multiply(const SparseRows& matrix, RowView vector, std::span<double> out) {
  check_size("multiply: the list of row starts", matrix.starts.size(), out.size() + 1);
  check_size("multiply: the list of columns", matrix.columns.size(), matrix.values.size());
  const std::uint32_t* columns = matrix.columns.data();
  const double* values = matrix.values.data();
  std::size_t entry = matrix.starts[0];
  for (std::size_t row = 0; row < out.size(); ++row) {
    double sum = 0;
    for (const std::size_t end = matrix.starts[row + 1]; entry < end; ++entry) {
      sum += values[entry] * vector[columns[entry]];
    }
    out[row] = sum;
  }
}

}  // namespace rekindle::kernels
#endif
