#include "wide/survey.hpp"

namespace bench::wide {
namespace {

using Pair = std::pair<Int, Int>;

constexpr auto append = [](auto& out, Int x) { out.push_back(x); };
constexpr auto copy_all = [](rk::Records<Int>& in, rk::Emit<Int>& emit) {
  for (const Int x : in) emit(x);
};

struct CountingSource {
  using Record = Int;
  Int size;
  std::size_t partition_count;
  std::size_t partitions() const { return partition_count; }
  void read(std::size_t partition, rk::Emit<Int>& emit) const {
    for (auto i = static_cast<Int>(partition); i < size; i += static_cast<Int>(partition_count)) emit(i);
  }
};

struct ReversedPartitions {
  using Record = Int;
  std::size_t count;
  std::size_t partitions() const { return count; }
  std::vector<std::size_t> parent_partitions(std::size_t partition) const { return {count - 1 - partition}; }
  void compute(std::size_t, std::span<rk::Records<Int>> parents, rk::Emit<Int>& emit) const {
    copy_all(parents[0], emit);
  }
};

void survey_mapping(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  survey.compare(
      "map", [&] { return materialize(in.map([](Int x) { return 3 * x; })); },
      [&] { return materialize<Int>(items, [](auto& out, Int x) { out.push_back(3 * x); }); });
  const auto if_even = [](Int x) { return x % 2 == 0 ? std::optional(x) : std::nullopt; };
  survey.compare({{"filter", [&] { return materialize(in.filter([](Int x) { return x % 2 == 0; })); }},
                  {"collect with a function", [&] { return materialize(in.collect(if_even)); }}},
                 [&] {
                   return materialize<Int>(items, [](auto& out, Int x) {
                     if (x % 2 == 0) out.push_back(x);
                   });
                 });
  survey.compare({{"flat_map", [&] { return materialize(in.flat_map([](Int x) { return std::array{x, x}; })); }},
                  {"union_with", [&] { return materialize(in.union_with(in)); }},
                  {"union_all", [&] { return materialize(survey.ctx.union_all<Int>({in, in})); }}},
                 [&] {
                   return materialize<Int>(
                       items,
                       [](auto& out, Int x) {
                         out.push_back(x);
                         out.push_back(x);
                       },
                       2);
                 });
  const auto partition_count = static_cast<Int>(in.get_num_partitions());
  const auto indexed = [](std::size_t, rk::Records<Int>& records, rk::Emit<Int>& emit) { copy_all(records, emit); };
  survey.compare(
      {{"map_partitions", [&] { return materialize(in.map_partitions<Int>(copy_all)); }},
       {"map_partitions_with_index", [&] { return materialize(in.map_partitions_with_index<Int>(indexed)); }},
       {"custom_rdd", [&] { return materialize(in.custom_rdd(ReversedPartitions{in.get_num_partitions()})); }},
       {"source",
        [&] { return materialize(survey.ctx.source(CountingSource{survey.record_count, in.get_num_partitions()})); }},
       {"range", [&] { return materialize(survey.ctx.range(0, survey.record_count)); }},
       {"coalesce", [&] { return materialize(in.coalesce(std::max<Int>(1, partition_count / 4))); }},
       {"repartition", [&] { return materialize(in.repartition(std::max<Int>(1, partition_count * 3 / 4))); }}},
      [&] { return materialize<Int>(items, append); });
  survey.compare("glom", [&] { return materialize(in.glom()) > 0; }, [&] { return get_size(std::vector(items)) > 0; });
  survey.compare(
      "cartesian", [&] { return materialize(in.cartesian(survey.ctx.range(0, 2, 1, 1))); },
      [&] {
        return materialize<Pair>(
            items,
            [](auto& out, Int x) {
              out.emplace_back(x, 0);
              out.emplace_back(x, 1);
            },
            2);
      });
}

void survey_positions(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  const auto zip_records = [](rk::Records<Int>& lefts, rk::Records<Int>& rights, rk::Emit<Pair>& emit) {
    for (auto right = rights.begin(); const Int left : lefts) {
      emit(left, *right);
      ++right;
    }
  };
  survey.compare({{"zip", [&] { return materialize(in.zip(in)); }},
                  {"zip_partitions", [&] { return materialize(in.zip_partitions<Pair>(in, zip_records)); }},
                  {"zip_with_index", [&] { return materialize(in.zip_with_index()); }},
                  {"zip_with_unique_id", [&] { return materialize(in.zip_with_unique_id()); }},
                  {"key_by", [&] { return materialize(in.key_by([](Int x) { return x + 1; })); }}},
                 [&] { return materialize<Pair>(items, [](auto& out, Int x) { out.emplace_back(x, out.size()); }); });
  survey.compare(
      "prefix_sum", [&] { return materialize(in.prefix_sum()); },
      [&] { return materialize<Int>(items, [sum = Int{0}](auto& out, Int x) mutable { out.push_back(sum += x); }); });
  const auto add_window = [&](auto& out, const Int& x) {
    if (&x - items.data() >= 2) out.push_back({*(&x - 2), *(&x - 1), x});
  };
  survey.compare(
      "sliding", [&] { return materialize(in.sliding(3)); },
      [&] { return materialize<std::array<Int, 3>>(items, add_window); });
  survey.compare(
      "reduce_to_index",
      [&] { return in.map([](Int x) { return Pair(x % 100'000, x); }).reduce_to_index(100'000, std::plus()).count(); },
      [&] {
        std::vector<Int> out(100'000);
        for (const Int x : items) out[x % 100'000] += x;
        return get_size(out);
      });
}

void survey_samples(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  const auto keep_fifth = [i = 0](auto& out, Int x) mutable {
    if (splitmix64(++i) % 5 == 0) out.push_back(x);
  };
  survey.compare(
      "sample", [&] { return materialize(in.sample(false, 0.2, 1)) > 0; },
      [&] { return materialize<Int>(items, keep_fifth) > 0; });
  const auto repeat = [random = rk::Random(1), gap = 0.0](auto& out, Int x) mutable {
    gap -= 0.2;
    while (gap < 0) {
      out.push_back(x);
      gap += random.exponential();
    }
  };
  survey.compare(
      "sample with replacement", [&] { return materialize(in.sample(true, 0.2, 1)) > 0; },
      [&] { return materialize<Int>(items, repeat) > 0; });
  survey.compare(
      "random_split",
      [&] {
        const auto parts = in.random_split({1, 4});
        return materialize(parts[0]) + materialize(parts[1]);
      },
      [&] {
        std::vector<Int> minority;
        const auto assign_split = [&, i = 0](auto& majority, Int x) mutable {
          (splitmix64(++i) % 5 == 0 ? minority : majority).push_back(x);
        };
        const double majority = materialize<Int>(items, assign_split);
        return majority + get_size(minority);
      });
}

void survey_pairs(Survey& survey, const rk::Rdd<Int>& numbers) {
  const Input<Pair> input(survey, numbers.zip(numbers));
  const auto& in = input.rdd;
  survey.compare(
      {{"keys", [&] { return materialize(in.keys()); }}, {"values", [&] { return materialize(in.values()); }}},
      [&] { return materialize<Int>(input.items, [](auto& out, const Pair& pair) { out.push_back(pair.first); }); });
  survey.compare(
      {{"map_values", [&] { return materialize(in.map_values([](Int x) { return 3 * x; })); }},
       {"flat_map_values", [&] { return materialize(in.flat_map_values([](Int x) { return std::array{3 * x}; })); }}},
      [&] {
        return materialize<Pair>(input.items,
                                 [](auto& out, Pair pair) { out.emplace_back(pair.first, 3 * pair.second); });
      });
}

}  // namespace

void survey_transformations(Survey& survey) {
  const Input<Int> input = make_random_numbers(survey);
  for (const auto part : {survey_mapping, survey_positions, survey_samples}) part(survey, input.rdd, input.items);
  survey_pairs(survey, input.rdd);
}

}  // namespace bench::wide
