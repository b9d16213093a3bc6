#include <ranges>

#include "wide/keys.hpp"

namespace bench::wide {
namespace {

template <bool KeepsLeft, bool KeepsRight, class K>
double join_sequentially(const KeyedInputs<K>& inputs) {
  struct Right {
    Int value;
    bool matched = false;
  };
  Table<K, Right> rights(inputs.others.items.size());
  for (const auto& [key, value] : inputs.others.items) rights.emplace(key, Right{value});
  std::vector<std::tuple<K, std::conditional_t<KeepsRight, std::optional<Int>, Int>,
                         std::conditional_t<KeepsLeft, std::optional<Int>, Int>>>
      joined;
  joined.reserve(inputs.pairs.items.size() + rights.size());
  for (const auto& [key, value] : inputs.pairs.items) {
    if (const auto match = rights.find(key); match != rights.end()) {
      joined.emplace_back(key, value, match->second.value);
      if constexpr (KeepsRight) match->second.matched = true;
    } else if constexpr (KeepsLeft) {
      joined.emplace_back(key, value, std::nullopt);
    }
  }
  if constexpr (KeepsRight) {
    for (const auto& [key, right] : rights) {
      if (!right.matched) joined.emplace_back(key, std::nullopt, right.value);
    }
  }
  return get_size(joined);
}

}  // namespace

void survey_joining(Survey& survey) {
  for_each_key_kind(survey, []<class K>(Survey& survey, const KeyedInputs<K>& inputs) {
    const auto& left = inputs.pairs.rdd;
    const auto& right = inputs.others.rdd;
    survey.compare(
        "join", [&] { return materialize(left.join(right)); }, [&] { return join_sequentially<false, false>(inputs); });
    survey.compare(
        "left_outer_join", [&] { return materialize(left.left_outer_join(right)); },
        [&] { return join_sequentially<true, false>(inputs); });
    survey.compare(
        "right_outer_join", [&] { return materialize(left.right_outer_join(right)); },
        [&] { return join_sequentially<false, true>(inputs); });
    survey.compare(
        "full_outer_join", [&] { return materialize(left.full_outer_join(right)); },
        [&] { return join_sequentially<true, true>(inputs); });
    survey.compare({{"subtract_by_key", [&] { return left.subtract_by_key(right).count(); }},
                    {"subtract", [&] { return left.keys().subtract(right.keys()).count(); }}},
                   [&] {
                     const Set<K> removed_keys(std::from_range, std::views::keys(inputs.others.items));
                     return std::ranges::count_if(inputs.pairs.items,
                                                  [&](const auto& pair) { return !removed_keys.contains(pair.first); });
                   });
  });
}

}  // namespace bench::wide
