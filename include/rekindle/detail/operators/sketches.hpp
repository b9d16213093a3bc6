#pragma once

#include <rekindle/detail/operators/folds.hpp>
#include <rekindle/detail/operators/group.hpp>
#include <rekindle/detail/operators/hyper_log_log.hpp>

// HyperLogLog estimates. Those by key take one shuffle, and memory that is independent of the number of keys.
namespace rekindle::detail {

// `Rank` and `Observation` are template parameters so that including this header instantiates nothing for them.

template <class T, class Rank = std::uint8_t>
std::size_t count_approx_distinct_impl(CallSite site, const NodePtr& parent, double relative_sd) {
  using Ranks = std::vector<Rank>;
  const auto sketch = HyperLogLog::from_relative_sd(relative_sd);
  const auto add = [sketch](Ranks& ranks, Arg<T> record) {
    HyperLogLog::update_register(ranks.data(), sketch.make_observation(key_hash<T>(record)));
  };
  const auto merge = [](Ranks& ranks, Span<Rank> other) {
    for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] = std::max(ranks[i], other[i]);
  };
  return sketch.estimate(aggregate_impl<T>("count_approx_distinct", site, parent, Ranks(sketch.get_register_count()),
                                           rekindle::bind(add), rekindle::bind(merge)));
}

/// Replaces each value by its observation. The first keys of a partition get a sketch, and only observations that
/// change it are produced, so that frequent keys shuffle few records.
template <class K, class V, class Rank = std::uint8_t>
struct ObserveValues {
  using Out = std::pair<K, HyperLogLog::Observation>;
  HyperLogLog sketch;

  class Reader final : public Cursor<Out> {
   public:
    Reader(Scope& scope, HyperLogLog sketch) : sketch_(sketch), input_(read_input<std::pair<K, V>>(scope)) {}

   private:
    static constexpr std::size_t max_bytes = 2 << 20;

    [[gnu::noinline]] std::span<const View<Out>> fetch() override {
      output_.clear();
      while (output_.empty() && !input_.peek().empty()) {
        const auto records = input_.next_batch();
        indices_.resize(records.size());
        keys_.find_all(
            records.size(), make_key_getter(records), [&](std::size_t i, std::uint32_t index) { indices_[i] = index; },
            [&](std::size_t i, const Probe<K>& probe) { indices_[i] = try_add_sketch(records[i].first, probe); });
        for (std::size_t i = 0; i < records.size(); ++i) {
          const HyperLogLog::Observation observation = sketch_.make_observation(key_hash<V>(records[i].second));
          if (indices_[i] == keys_.absent ||
              HyperLogLog::update_register(&ranks_[indices_[i] * sketch_.get_register_count()], observation))
            output_.push(View<Out>(records[i].first, observation));
        }
      }
      return output_.span();
    }

    std::uint32_t try_add_sketch(const View<K>& key, const Probe<K>& probe) {
      if (size_bytes_ + sketch_.get_register_count() > max_bytes) return keys_.absent;
      size_bytes_ += sketch_.get_register_count() + compute_encoded_size<K>(key);
      ranks_.resize(ranks_.size() + sketch_.get_register_count());
      return keys_.add(key, probe);
    }

    HyperLogLog sketch_;
    Records<std::pair<K, V>> input_;
    KeyTable<K> keys_;
    std::vector<Rank> ranks_;  ///< the sketch of each of `keys_`, concatenated
    std::size_t size_bytes_ = 0;
    Array<std::uint32_t> indices_;
    Array<View<Out>> output_;
  };

  CursorPtr<Out> open(Scope& scope) const { return make_as<Cursor<Out>, Reader>(scope, sketch); }
};

/// Turns each key's observations into its estimate. All keys reuse one sketch, and clear only the registers they set.
template <class K, class Rank = std::uint8_t, class Observation = HyperLogLog::Observation>
struct EstimateGroups {
  RegroupPlan plan;
  HyperLogLog sketch;

  CursorPtr<std::pair<K, std::size_t>> open(Scope& scope) const {
    auto estimate = [this, ranks = Vector<Rank>(sketch.get_register_count()), nonzero_registers = Array<Observation>()](
                        const View<K>&, Records<Observation>& observations) mutable -> std::size_t {
      nonzero_registers.clear();
      observations.for_each([&](Observation observation) {
        if (ranks[HyperLogLog::get_register(observation)] == 0)
          nonzero_registers.push(HyperLogLog::get_register(observation));
        HyperLogLog::update_register(ranks.data(), observation);
      });
      HyperLogLog::Summary summary;
      for (const std::uint32_t index : nonzero_registers.span()) summary.add(std::exchange(ranks[index], 0));
      return sketch.estimate(summary);
    };
    return make_groups_cursor<K, Observation, std::size_t>(scope, plan, std::move(estimate));
  }
};

}  // namespace rekindle::detail
