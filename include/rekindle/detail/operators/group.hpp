#pragma once

#include <rekindle/detail/operators/regroup.hpp>

namespace rekindle::detail {

/// Throws `Error` if one key's values would take more than a quarter of the memory budget.
void check_group_fits(std::uint64_t size_bytes, std::uint64_t record_count);

template <class... Vs>
struct GroupValues : std::type_identity<std::tuple<std::vector<Vs>...>> {};
template <class V>
struct GroupValues<V> : std::type_identity<std::vector<V>> {};
template <class V, class W>
struct GroupValues<V, W> : std::type_identity<std::pair<std::vector<V>, std::vector<W>>> {};

/// Each key with the vector of its values from each input: `group_by_key` and `cogroup`.
template <class K, class... Vs>
struct Cogroup {
  using Values = typename GroupValues<Vs...>::type;
  using Out = std::pair<K, Values>;
  RegroupPlan plan;

  class Reader final : public Cursor<Out> {
   public:
    Reader(Scope& scope, RegroupPlan plan) : task_(scope.task), fragments_(scope, plan) {}

   private:
    [[gnu::noinline]] std::span<const View<Out>> fetch() override {
      output_.clear();
      if (next_key_ == keys_.size() && !load_fragment()) return {};
      for (; next_key_ < keys_.size() && !output_.is_full(task_.batch_records); ++next_key_) {
        const auto get_values = [&](const Groups<K, Vs>&... groups) {
          return View<Values>(as_vector<Vs>(groups[next_key_])...);
        };
        output_.add(View<Out>(keys_.get_key(next_key_), std::apply(get_values, groups_)));
      }
      return output_.span();
    }

    template <class V>
    static View<std::vector<V>> as_vector(std::span<const View<V>> values) {
      if constexpr (FlatVector<std::vector<V>>) {
        return values;
      } else {
        return {values.begin(), values.end()};
      }
    }

    bool load_fragment() {
      const auto fragment = fragments_.next();
      if (!fragment) return false;
      std::uint64_t size_bytes = 0;
      std::uint64_t record_count = 0;
      for (const Block& block : fragment->blocks) {
        size_bytes += count_block_bytes(block);
        record_count += count_block_records(block);
      }
      if (!fragments_.is_small(*fragment)) check_group_fits(size_bytes, record_count);
      keys_.clear(record_count);
      next_key_ = 0;
      std::size_t input = 0;
      const auto load = [&](auto& groups, const Block& block) {
        if (fragment->has_single_key) {
          groups.load_single_key(block, keys_);
        } else {
          groups.load(block, keys_);
        }
      };
      std::apply([&](auto&... groups) { (load(groups, fragment->blocks[input++]), ...); }, groups_);
      return true;
    }

    Task& task_;
    FragmentQueue<K, Vs...> fragments_;
    KeyTable<K> keys_;
    std::tuple<Groups<K, Vs>...> groups_;
    std::size_t next_key_ = 0;
    Batch<Out> output_;
  };

  CursorPtr<Out> open(Scope& scope) const { return make_as<Cursor<Out>, Reader>(scope, plan); }
};

template <class K, class... Vs>
auto cogroup_impl(const char* name, CallSite site, const Partitioner<K>& partitioner,
                  const Rdd<std::pair<K, Vs>>&... parents) {
  using Spec = Cogroup<K, Vs...>;
  const ParentList nodes{&parents.node()...};
  return Rdd<typename Spec::Out>(add_regroup<K, Vs...>(name, site, nodes, partitioner.resolve(nodes), Spec{}));
}

template <class K, class V>
Records<V> project_values(Records<std::pair<K, V>> input) {
  return Records<V>(make_cursor<V>([records = std::move(input), values = Array<View<V>>()]() mutable {
    values.clear();
    for (const auto& record : records.next_batch()) values.push(record.second);
    return values.span();
  }));
}

/// Calls `function` with each key and a stream of its values, of which there may be any number.
template <class K, class V, class R, class Fn>
CursorPtr<std::pair<K, R>> make_groups_cursor(Scope& scope, RegroupPlan plan, Fn function) {
  using In = std::pair<K, V>;
  auto step = [&task = scope.task, function = std::move(function), fragments = FragmentQueue<K, V>(scope, plan),
               keys = KeyTable<K>(), groups = Groups<K, V>()](Emit<std::pair<K, R>>& emit) mutable {
    auto fragment = fragments.next();
    if (!fragment) return false;
    Block& block = fragment->blocks[0];
    if (fragment->has_single_key) {
      Records<In> records = read_block<In>(task, std::move(block));
      const K key = own<K>(records.peek().front().first);
      Records<V> values = project_values<K, V>(std::move(records));
      emit(key, function(make_view<K>(key), values));
      return true;
    }
    keys.clear(count_block_records(block));
    groups.load(block, keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      Records<V> values(groups[i]);
      emit(keys.get_key(i), function(keys.get_key(i), values));
    }
    return true;
  };
  return make_emitting_cursor<std::pair<K, R>>(scope.task, std::move(step));
}

template <class K, class V, class R, class Fn>
struct MapGroups {
  RegroupPlan plan;
  Fn function;

  CursorPtr<std::pair<K, R>> open(Scope& scope) const {
    return make_groups_cursor<K, V, R>(scope, plan, std::cref(function));
  }
};

}  // namespace rekindle::detail
