#include <numeric>
#include <random>

#include "wide/survey.hpp"

namespace bench::wide {
namespace {

Int sum_items(std::span<const Int> items) { return std::accumulate(items.begin(), items.end(), Int{0}); }

void survey_folds(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  constexpr std::plus plus;
  const auto add_batch = [](Int sum, std::span<const Int> batch) { return sum + sum_items(batch); };
  const auto sum_records = [](rk::Records<Int>& records) {
    return std::ranges::fold_left(records, Int{0}, std::plus());
  };
  survey.compare({{"reduce (scan)", [&] { return in.reduce(plus); }},
                  {"tree_reduce (scan)", [&] { return in.tree_reduce(plus); }},
                  {"fold (scan)", [&] { return in.fold(0, plus); }},
                  {"aggregate (scan)", [&] { return in.aggregate(Int{0}, plus, plus); }},
                  {"tree_aggregate (scan)", [&] { return in.tree_aggregate(Int{0}, plus, plus); }},
                  {"aggregate_batches (scan)", [&] { return in.aggregate_batches(Int{0}, add_batch, plus); }},
                  {"run_job (scan)", [&] { return sum_items(in.run_job(sum_records)); }},
                  {"sum (scan)", [&] { return in.sum(); }}},
                 [&] { return sum_items(items); });
  const auto touch = [](Int x) { asm volatile("" : : "r"(x)); };
  const auto touch_all = [touch](rk::Records<Int>& records) { std::ranges::for_each(records, touch); };
  survey.compare({{"foreach (scan)",
                   [&] {
                     in.foreach (touch);
                     return 1;
                   }},
                  {"foreach_partition (scan)",
                   [&] {
                     in.foreach_partition(touch_all);
                     return 1;
                   }}},
                 [&] {
                   std::ranges::for_each(items, touch);
                   return 1;
                 });
}

void survey_extremes(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  const auto find_tenth = [&](auto order) {
    std::array<Int, 10> best{};
    std::ranges::partial_sort_copy(items, best, order);
    return best.back();
  };
  survey.compare("min (scan)", [&] { return in.min(); }, [&] { return std::ranges::min(items); });
  survey.compare("max (scan)", [&] { return in.max(); }, [&] { return std::ranges::max(items); });
  survey.compare("top (scan)", [&] { return in.top(10).back(); }, [&] { return find_tenth(std::greater()); });
  survey.compare(
      "take_ordered (scan)", [&] { return in.take_ordered(10).back(); }, [&] { return find_tenth(std::less()); });
}

void survey_statistics(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  survey.compare(
      "stats (scan)", [&] { return in.variance(); },
      [&] {
        const double mean = static_cast<double>(sum_items(items)) / get_size(items);
        double squares = 0;
        for (const Int x : items) squares += (static_cast<double>(x) - mean) * (static_cast<double>(x) - mean);
        return squares / get_size(items);
      });
  survey.compare(
      "histogram", [&] { return in.histogram(20).counts.size(); },
      [&] {
        const auto [min, max] = std::ranges::minmax(items);
        std::vector<Int> counts(20);
        const double scale = 20 / static_cast<double>(max - min + 1);
        for (const Int x : items) ++counts[static_cast<std::size_t>(static_cast<double>(x - min) * scale)];
        return get_size(counts);
      });
  survey.compare(
      "exact_sum (scan)", [&] { return in.map([](Int x) { return static_cast<double>(x); }).exact_sum(); },
      [&] { return std::accumulate(items.begin(), items.end(), 0.0L); });
  survey.compare(
      "count_approx_distinct", [&] { return in.count_approx_distinct() > 0; },
      [&] {
        std::array<int, 512> ranks{};
        for (const Int x : items) {
          int& rank = ranks.at(splitmix64(x) % ranks.size());
          rank = std::max(rank, std::countl_zero(splitmix64(x)));
        }
        return get_size(ranks) > 0;
      });
}

void survey_fetching(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  survey.compare("count (latency)", [&] { return in.count(); }, [&] { return get_size(items); });
  survey.compare({{"first (latency)", [&] { return in.first(); }}, {"take (latency)", [&] { return in.take(10)[0]; }}},
                 [&] { return items[0]; });
  survey.compare("is_empty (latency)", [&] { return in.is_empty(); }, [&] { return items.empty(); });
  survey.compare(
      "take_sample", [&] { return get_size(in.take_sample(false, 100)); },
      [&] {
        std::vector<Int> out;
        std::ranges::sample(items, std::back_inserter(out), 100, std::mt19937_64());
        return get_size(out);
      });
  survey.compare(
      "to_local_iterator", [&] { return std::ranges::fold_left(in.to_local_iterator(), Int{0}, std::plus()); },
      [&] { return sum_items(std::vector(items)); });
  std::vector<Int> on_driver;
  const Setup setup(survey, [&] { on_driver = in.collect(); });
  survey.compare({{"collect", [&] { return get_size(in.collect()); }},
                  {"parallelize", [&] { return survey.ctx.parallelize(on_driver).count(); }}},
                 [&] { return get_size(std::vector(items)); });
}

}  // namespace

void survey_actions(Survey& survey) {
  const Input<Int> input = make_random_numbers(survey);
  for (const auto part : {survey_folds, survey_extremes, survey_statistics, survey_fetching})
    part(survey, input.rdd, input.items);
}

}  // namespace bench::wide
