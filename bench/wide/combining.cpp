#include <map>
#include <ranges>

#include "wide/keys.hpp"

namespace bench::wide {
namespace {

template <class K>
void survey_sums(Survey& survey, const Input<std::pair<K, Int>>& input) {
  constexpr std::plus plus;
  const auto& in = input.rdd;
  const auto sums = [&] {
    Table<K, Int> table;
    for (const auto& [key, value] : input.items) table[key] += value;
    return table;
  };
  survey.compare({{"reduce_by_key", [&] { return in.reduce_by_key(plus).count(); }},
                  {"fold_by_key", [&] { return in.fold_by_key(0, plus).count(); }},
                  {"aggregate_by_key", [&] { return in.aggregate_by_key(Int{0}, plus, plus).count(); }},
                  {"combine_by_key", [&] { return in.combine_by_key([](Int x) { return x; }, plus, plus).count(); }},
                  {"distinct", [&] { return in.keys().distinct().count(); }}},
                 [&] { return get_size(sums()); });
  survey.compare({{"count_by_key", [&] { return get_size(in.count_by_key()); }},
                  {"count_by_value", [&] { return get_size(in.keys().count_by_value()); }},
                  {"reduce_by_key_locally", [&] { return get_size(in.reduce_by_key_locally(plus)); }},
                  {"collect_as_map", [&] { return get_size(in.collect_as_map()); }}},
                 [&] { return get_size(std::map<K, Int, decltype(loop_less)>(std::from_range, sums())); });
  survey.compare(
      "count_approx_distinct_by_key", [&] { return in.count_approx_distinct_by_key().count(); },
      [&] {
        Table<K, std::array<std::uint8_t, 512>> sketches;
        for (const auto& [key, value] : input.items) {
          std::uint8_t& rank = sketches[key].at(splitmix64(value) % 512);
          rank = std::max<std::uint8_t>(rank, std::countl_zero(splitmix64(value)));
        }
        return get_size(sketches);
      });
}

}  // namespace

void survey_combining(Survey& survey) {
  for_each_key_kind(survey, []<class K>(Survey& survey, const KeyedInputs<K>& inputs) {
    const auto& [keys, pairs, others] = inputs;
    survey_sums(survey, pairs);
    survey.compare(
        "intersection", [&] { return pairs.rdd.keys().intersection(others.rdd.keys()).count(); },
        [&] {
          Set<K> unseen(std::from_range, std::views::keys(others.items));
          return std::ranges::count_if(pairs.items, [&](const auto& pair) { return unseen.erase(pair.first) > 0; });
        });
  });
}

}  // namespace bench::wide
