#pragma once

#include <unordered_map>
#include <unordered_set>

#include "wide/survey.hpp"

/// The inputs of operations by key: three types of key, each with four distributions.
namespace bench::wide {

struct Cell {
  std::int32_t x;
  std::int32_t y;
  double depth;
};

/// Hash and equality for the loops. Rekindle needs none of this for a plain struct.
struct LoopKeys {
  template <class K>
  static const K& get_fields(const K& key) {
    return key;
  }
  static auto get_fields(const Cell& cell) { return std::tuple(cell.x, cell.y, cell.depth); }
  std::size_t operator()(const Cell& cell) const {
    return splitmix64(cell.x * 1000003LL + cell.y + std::bit_cast<Int>(cell.depth));
  }
  template <class K>
  std::size_t operator()(const K& key) const {
    return std::hash<K>{}(key);
  }
  template <class K>
  bool operator()(const K& a, const K& b) const {
    return get_fields(a) == get_fields(b);
  }
};
constexpr auto loop_less = [](const auto& a, const auto& b) {
  return LoopKeys::get_fields(a) < LoopKeys::get_fields(b);
};

template <class K, class V>
using Table = std::unordered_map<K, V, LoopKeys, LoopKeys>;
template <class K>
using Set = std::unordered_set<K, LoopKeys, LoopKeys>;

enum Distribution { uniform, skewed, sorted, equal };

inline Int get_key_number(Distribution distribution, Int i, Int keys) {
  const double unit = static_cast<double>(splitmix64(i) >> 11) * 0x1p-53;
  if (distribution == uniform) return static_cast<Int>(unit * static_cast<double>(keys));
  if (distribution == skewed) return static_cast<Int>(std::pow(keys, unit)) - 1;
  return distribution == sorted ? i / 10 : 0;
}

template <class K>
K make_key(Int number) {
  if constexpr (std::is_same_v<K, std::string>) {
    return "key-" + std::to_string(1'000'000'000 + number);
  } else if constexpr (std::is_same_v<K, Cell>) {
    return {static_cast<std::int32_t>(number >> 10), static_cast<std::int32_t>(number & 1023), 0.5};
  } else {
    return number;
  }
}

template <class K>
struct KeyedInputs {
  using Pair = std::pair<K, Int>;

  /// A tenth of the records, or 1 if all are equal. The keys of `pairs` have the numbers below it.
  Int keys;
  Input<Pair> pairs;
  /// A tenth as many records, with distinct keys, of which two thirds can occur in `pairs`.
  Input<Pair> others;
};

/// Calls `visit` with the `KeyedInputs` of each type and distribution.
template <class Visit>
void for_each_key_kind(Survey& survey, Visit visit) {
  constexpr std::array distribution_names{"uniform", "skewed", "sorted", "equal"};
  const auto visit_distributions = [&]<class K>(std::type_identity<K>, const std::string& type) {
    const Int keys = survey.record_count / 10;
    for (const Distribution distribution : {uniform, skewed, sorted, equal}) {
      survey.label = ", " + type + " " + distribution_names.at(distribution);
      const auto pair = [=](Int i) { return std::pair(make_key<K>(get_key_number(distribution, i, keys)), i); };
      const auto other = [](Int i) { return std::pair(make_key<K>(i + i / 2), i); };
      visit(survey, KeyedInputs<K>{distribution == equal ? 1 : keys,
                                   {survey, survey.ctx.range(0, survey.record_count).map(pair)},
                                   {survey, survey.ctx.range(0, keys).map(other)}});
    }
  };
  visit_distributions(std::type_identity<Int>(), "integer");
  visit_distributions(std::type_identity<std::string>(), "string");
  visit_distributions(std::type_identity<Cell>(), "struct");
  survey.label.clear();
}

}  // namespace bench::wide
