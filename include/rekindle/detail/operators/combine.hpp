#pragma once

#include <rekindle/detail/operators/input_combiner.hpp>

// Combining by key. Each key's values are folded from left to right within each input partition, and those results
// are merged in partition order. Table sizes, spills and the ranges of map tasks change neither.
namespace rekindle::detail {

/// Produces the current table of a `BucketCombiner`, and then all later ones.
template <class K, class V, class C, class Steps>
class CombinerCursor final : public Cursor<std::pair<K, C>> {
 public:
  using Out = std::pair<K, C>;

  CombinerCursor(Task& task, BucketCombiner<K, V, C, Steps>&& combiner) : task_(task), combiner_(std::move(combiner)) {}

 private:
  [[gnu::noinline]] std::span<const View<Out>> fetch() override {
    const auto& table = combiner_.table;
    if (next_index_ == table.size()) {
      if (!combiner_.fold_next(task_)) return {};
      next_index_ = 0;
    }
    table.check_overflow();
    output_.resize(std::min(table.size() - next_index_, task_.batch_records));
    std::size_t index = next_index_;
    for (View<Out>& view : std::span(output_.data(), output_.size())) {
      const auto [key, combiner] = table.get_entry(index++);
      view = View<Out>(key, make_view<C>(combiner));
    }
    next_index_ = index;
    return output_.span();
  }

  Task& task_;
  BucketCombiner<K, V, C, Steps> combiner_;
  std::size_t next_index_ = 0;
  Array<View<Out>> output_;
};

/// The map side of a shuffle. With `ExactSteps` it combines across the whole range. The reducer's order is still
/// independent of the ranges, because it depends only on the order in which the keys of a bucket first appear.
template <class K, class V, class C, class Steps>
struct WriteCombiners {
  Steps steps;
  Router<K> router;

  Block materialize_range(ScopeSequence& scopes) const {
    constexpr TableOverflow overflow_policy = ExactSteps<Steps> ? TableOverflow::pass_through : TableOverflow::split;
    InputCombiner<K, V, C, Steps> combiner(steps, router, overflow_policy);
    BucketWriter output(router.get_bucket_count());
    Task* task = nullptr;
    while (Scope* scope = scopes.next()) {
      task = &scope->task;
      combiner.add_input(*scope);
      if constexpr (!ExactSteps<Steps>) combiner.flush(*task, output);
    }
    if constexpr (ExactSteps<Steps>) combiner.flush(*task, output);
    return output.finish();
  }
};

/// The reduce side of a shuffle.
template <class K, class V, class C, class Steps>
struct CombineAcross {
  Steps steps;
  std::uint32_t bucket_count;

  CursorPtr<std::pair<K, C>> open(Scope& scope) const {
    BucketCombiner<K, V, C, Steps> combiner(steps, TableOverflow::split, false);
    combiner.push_buckets(scope.get_stored_input(), {}, bucket_count);
    return make_as<Cursor<std::pair<K, C>>, CombinerCursor<K, V, C, Steps>>(scope.task, std::move(combiner));
  }
};

/// The whole operation, for an input that is already partitioned.
template <class K, class V, class C, class Steps>
struct CombineWithin {
  Steps steps;
  Router<K> router;

  CursorPtr<std::pair<K, C>> open(Scope& scope) const {
    InputCombiner<K, V, C, Steps> combiner(steps, router, TableOverflow::split);
    combiner.add_input(scope);
    return make_as<Cursor<std::pair<K, C>>, CombinerCursor<K, V, C, Steps>>(scope.task, std::move(combiner).finish());
  }
};

/// Adds the nodes that combine the values of each key of `parent`, with no shuffle if it already has `partitioning`.
/// `steps` is a serialisable struct with `create`, `add` and `merge`, such as `CombineSteps`.
template <class K, class V, class C, class Steps>
NodePtr add_combine(const char* name, CallSite site, const NodePtr& parent, const Steps& steps,
                    const Partitioning& partitioning) {
  // Instantiated here, their diagnostics name the user's call.
  static_cast<void>(&Steps::add);
  static_cast<void>(&Steps::merge);
  const std::uint32_t bucket_count = compute_buckets_per_partition(partitioning.partitions);
  if (parent->partitioning == partitioning) {
    const CombineWithin<K, V, C, Steps> spec{steps, Router<K>(std::max(bucket_count, sub_bucket_count))};
    return add_partitioned_node(name, site, parent, spec, partitioning);
  }
  return add_shuffle_and_reader(name, site, parent, WriteCombiners<K, V, C, Steps>{steps, {partitioning, bucket_count}},
                                CombineAcross<K, V, C, Steps>{steps, bucket_count}, partitioning.partitions,
                                bucket_count, partitioning);
}

}  // namespace rekindle::detail
