#pragma once

#include <rekindle/detail/operators/folds.hpp>
#include <rekindle/exact_sum.hpp>
#include <rekindle/stats.hpp>

// The actions on numbers.
namespace rekindle::detail {

template <>
inline constexpr bool is_opaque<ExactSum> = true;
template <>
inline constexpr bool is_opaque<Stats> = true;

/// Adds a chunk of numbers to a state.
struct AddChunk {
  void operator()(double& sum, std::span<const double> chunk) const { sum += compute_sum(chunk); }
  void operator()(ExactSum& sum, std::span<const double> chunk) const { sum.add_all(chunk); }
  void operator()(Stats& stats, std::span<const double> chunk) const { stats.merge(Stats(chunk)); }
  void operator()(Histogram& histogram, std::span<const double> chunk) const { histogram.add(chunk); }
};

/// Folds a partition's numbers as doubles, in chunks whose boundaries are independent of batch boundaries.
template <class T, class State>
struct FoldChunks {
  static_assert(std::is_arithmetic_v<T>, "rekindle: this operation needs an RDD of numbers");
  State zero;

  void operator()(Scope& scope, auto& values) const {
    State state = zero;
    Records<T> input = read_input<T>(scope);
    std::array<double, 512> chunk;
    for (std::size_t size = chunk.size(); size == chunk.size();) {
      for (size = 0; size < chunk.size() && !input.peek().empty();) {
        const std::size_t count = std::min(input.peek().size(), chunk.size() - size);
        std::copy_n(input.peek().data(), count, chunk.data() + size);
        input.skip(count);
        size += count;
      }
      AddChunk{}(state, std::span<const double>(chunk.data(), size));
    }
    values.push(std::move(state));
  }
};

/// `State` is one of the types that `AddChunk` accepts.
template <class T, class State>
State fold_numbers(const char* name, CallSite site, const NodePtr& parent, State zero) {
  const auto merge = [](State& left, const State& right) {
    if constexpr (std::is_arithmetic_v<State>) {
      left += right;
    } else {
      left.merge(right);
    }
  };
  return reduce_partitions<State>(name, site, parent, FoldChunks<T, State>{zero}, rekindle::bind(merge)).value_or(zero);
}

/// A sum of integers of type T whose intermediate values cannot overflow.
template <class T>
struct WideSum {
  using Word = std::conditional_t<(sizeof(T) > sizeof(std::uint64_t)), Wide, std::uint64_t>;
  using Result = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Word>, Word>;
  Word low = 0;
  std::int64_t high = 0;

  void add(Result term) { merge({static_cast<Word>(term), extend_sign(term)}); }
  void merge(WideSum other) {
    low += other.low;
    high += other.high + (low < other.low);
  }
  /// Throws `Error` if the sum does not fit in `Result`.
  Result get_result() const {
    const auto result = static_cast<Result>(low);
    if (high != extend_sign(result)) throw_overflow(8 * sizeof(Result));
    return result;
  }
  static std::int64_t extend_sign(Result value) {
    return std::is_signed_v<T> ? static_cast<std::int64_t>(value >> (8 * sizeof(Result) - 1)) : 0;
  }
};

template <class T>
WideSum<T> sum_integers(CallSite site, const NodePtr& parent) {
  const auto add = [](WideSum<T>& sum, T term) { sum.add(term); };
  const auto merge = [](WideSum<T>& sum, const WideSum<T>& partial) { sum.merge(partial); };
  return aggregate_impl<T>("sum", site, parent, WideSum<T>(), rekindle::bind(add), rekindle::bind(merge));
}

}  // namespace rekindle::detail
