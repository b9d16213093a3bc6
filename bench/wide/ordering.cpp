// Sorting by key, and selecting by key.
#include "wide/keys.hpp"

namespace bench::wide {
namespace {

template <class K>
void survey_sorts(Survey& survey, const Input<std::pair<K, Int>>& input) {
  using Pair = std::pair<K, Int>;
  const auto& in = input.rdd;
  const auto get_key = [](const rk::View<Pair>& pair) { return pair.first; };
  survey.compare({{"sort_by_key", [&] { return in.sort_by_key().count(); }},
                  {"sort_by", [&] { return in.sort_by(get_key).count(); }},
                  {"sort", [&] { return in.sort().count(); }},
                  {"repartition_and_sort_within_partitions",
                   [&] { return in.repartition_and_sort_within_partitions(in.get_num_partitions()).count(); }}},
                 [&] {
                   std::vector<Pair> ordered = input.items;
                   std::ranges::stable_sort(ordered, loop_less, &Pair::first);
                   return get_size(ordered);
                 });
}

template <class K>
void survey_selections(Survey& survey, const Input<std::pair<K, Int>>& input, Int keys) {
  using Pair = std::pair<K, Int>;
  const auto& in = input.rdd;
  const K low = make_key<K>(0);
  const K high = make_key<K>(survey.record_count / 20);
  survey.compare(
      "lookup (scan)", [&] { return get_size(in.lookup(low)); },
      [&] {
        return materialize<Int>(input.items, [&](auto& out, const Pair& pair) {
          if (LoopKeys()(pair.first, low)) out.push_back(pair.second);
        });
      });
  survey.compare(
      "filter_by_range", [&] { return materialize(in.filter_by_range(low, high)); },
      [&] {
        return materialize<Pair>(input.items, [&](auto& out, const Pair& pair) {
          if (!loop_less(pair.first, low) && !loop_less(high, pair.first)) out.push_back(pair);
        });
      });

  std::vector<std::pair<K, double>> listed;
  Table<K, double> fractions;
  const Setup setup(survey, [&] {
    for (Int key = 0; key < keys; ++key) listed.emplace_back(make_key<K>(key), 0.2);
    if (survey.with_loops) fractions.insert_range(listed);
  });
  survey.compare(
      "sample_by_key", [&] { return materialize(in.sample_by_key(false, listed)) > 0; },
      [&] {
        const auto draw = [&](auto& out, const Pair& pair) {
          if (static_cast<double>(splitmix64(pair.second)) < 0x1p64 * fractions.at(pair.first)) out.push_back(pair);
        };
        return materialize<Pair>(input.items, draw) > 0;
      });
  survey.compare(
      "sample_by_key_exact", [&] { return materialize(in.sample_by_key_exact(false, listed)); },
      [&] {
        Table<K, std::array<std::uint64_t, 2>> quotas;
        for (const Pair& pair : input.items) ++quotas[pair.first][0];
        for (auto& [key, quota] : quotas)
          quota[1] = static_cast<std::uint64_t>(std::ceil(fractions.at(key) * static_cast<double>(quota[0])));
        return materialize<Pair>(input.items, [&](auto& out, const Pair& pair) {
          auto& [remaining_count, needed_count] = quotas[pair.first];
          if (splitmix64(pair.second) % remaining_count-- < needed_count) {
            --needed_count;
            out.push_back(pair);
          }
        });
      });
}

}  // namespace

void survey_ordering(Survey& survey) {
  for_each_key_kind(survey, [](Survey& survey, const auto& inputs) {
    survey_sorts(survey, inputs.pairs);
    survey_selections(survey, inputs.pairs, inputs.keys);
  });
}

}  // namespace bench::wide
