#pragma once

#include <array>
#include <span>

namespace rekindle::detail {

/// Folds in eight interleaved lanes, which vectorises and keeps the order of operations fixed.
template <class Number, class Term, class Combine>
double fold(std::span<Number> values, double zero, Term term, Combine combine) {
  std::array<double, 8> lanes;
  lanes.fill(zero);
  std::size_t i = 0;
  for (; i + lanes.size() <= values.size(); i += lanes.size()) {
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] = combine(lanes[lane], term(values[i + lane]));
  }
  double result = zero;
  if (i > 0) {
    for (const double lane : lanes) result = combine(result, lane);
  }
  for (; i < values.size(); ++i) result = combine(result, term(values[i]));
  return result;
}

}  // namespace rekindle::detail
