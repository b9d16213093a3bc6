#pragma once

#include <utility>

// The function objects from which the library composes its own operations.
namespace rekindle::detail {

struct First {
  auto operator()(const auto& record) const { return record.first; }
};
struct Second {
  auto operator()(const auto& record) const { return record.second; }
};

/// The value type of a pair of which only the key matters.
struct Unit {};

template <class V>
struct PairWith {
  V value;
  template <class X>
  std::pair<X, V> operator()(const X& record) const {
    return {record, value};
  }
};

template <class Fn>
struct KeyBy {
  Fn function;
  auto operator()(const auto& record) const { return std::pair(function(record), record); }
};

template <class Fn>
struct MapValue {
  Fn function;
  auto operator()(const auto& record) const { return std::pair(record.first, function(record.second)); }
};

/// Emits the record's key with each element of the range that `function` returns for its value.
template <class Fn>
struct EmitValues {
  Fn function;
  void operator()(const auto& record, auto& emit) const {
    const auto emit_all = [&](auto&& values) {
      for (const auto& value : values) emit(record.first, value);
    };
    function.call_and_consume(emit_all, record.second);
  }
};

/// Emits the value of the optional that `function` returns, if it has one.
template <class Fn>
struct EmitPresent {
  Fn function;
  void operator()(const auto& record, auto& emit) const {
    if (auto result = function(record)) emit(std::move(*result));
  }
};

/// Swaps the arguments of a comparison.
template <class Fn>
struct Reversed {
  Fn less;
  bool operator()(const auto& left, const auto& right) const { return less(right, left); }
};

}  // namespace rekindle::detail
