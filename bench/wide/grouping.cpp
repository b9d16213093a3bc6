#include "wide/keys.hpp"

namespace bench::wide {

void survey_grouping(Survey& survey) {
  for_each_key_kind(survey, []<class K>(Survey& survey, const KeyedInputs<K>& inputs) {
    using Pair = std::pair<K, Int>;
    const auto& [keys, pairs, others] = inputs;
    const auto& in = pairs.rdd;
    const auto first_value = [](const rk::View<K>&, rk::Records<Int>& values) { return *values.begin(); };
    survey.compare({{"group_by_key", [&] { return in.group_by_key().count(); }},
                    {"map_groups", [&] { return in.map_groups(first_value).count(); }}},
                   [&] {
                     Table<K, std::vector<Int>> groups;
                     for (const auto& [key, value] : pairs.items) groups[key].push_back(value);
                     return get_size(groups);
                   });
    survey.compare(
        "group_by", [&] { return in.group_by([](const rk::View<Pair>& pair) { return pair.first; }).count(); },
        [&] {
          Table<K, std::vector<Pair>> groups;
          for (const Pair& pair : pairs.items) groups[pair.first].push_back(pair);
          return get_size(groups);
        });
    survey.compare(
        "cogroup", [&] { return in.cogroup(others.rdd).count(); },
        [&] {
          Table<K, std::array<std::vector<Int>, 2>> groups;
          for (const auto& [key, value] : pairs.items) groups[key][0].push_back(value);
          for (const auto& [key, value] : others.items) groups[key][1].push_back(value);
          return get_size(groups);
        });
    survey.compare(
        "partition_by", [&] { return in.partition_by(in.get_num_partitions()).count(); },
        [&] {
          std::array<std::vector<Pair>, 8> parts;
          for (const Pair& pair : pairs.items) parts.at(LoopKeys()(pair.first) % 8).push_back(pair);
          return std::ranges::fold_left(parts, 0.0, [](double sum, const auto& part) { return sum + get_size(part); });
        });
  });
}

}  // namespace bench::wide
