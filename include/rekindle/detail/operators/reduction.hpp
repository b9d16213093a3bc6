#pragma once

#include <rekindle/detail/operators/inputs.hpp>
#include <rekindle/detail/operators/nodes.hpp>

// Merges one value for each partition along a fixed binary tree, so that the result is the same however the partitions
// are divided among tasks. Of P partitions, node i at depth d covers those from i * P / 2^d to (i + 1) * P / 2^d.
namespace rekindle::detail {

/// A stack of the values of adjacent subtrees. A partition without a value is the identity of the merge.
class SubtreeStack {
 public:
  SubtreeStack();
  SubtreeStack(const SubtreeStack&) = delete;
  virtual ~SubtreeStack();

  /// Computes the partitions of `scopes`, which belong to a tree of `partition_count`, and returns the largest complete
  /// subtrees. `push_value(scope)` may push one value.
  Block reduce_range(ScopeSequence& scopes, PartitionId partition_count, FunctionRef<void(Scope&)> push_value);
  /// Pushes the merge of the partial results that `scope` reads, from a tree of `input_count` partitions.
  void push_merged_input(Scope& scope, PartitionId input_count);
  /// Pushes the merge of `results`.
  void push_merged(const PartialResults& results);

 private:
  class MergeOrder;

  virtual std::size_t size() const = 0;
  virtual void push_encoded(const char* bytes) = 0;
  /// Merges the last value into the one before it, and removes it.
  virtual void merge_last() = 0;
  virtual std::size_t get_encoded_size(std::size_t index) const = 0;
  virtual void write(std::size_t index, BlockWriter& writer) const = 0;
};

template <class State, class Merge>
class SubtreeValues final : public SubtreeStack {
 public:
  explicit SubtreeValues(const Merge& merge) : merge_(merge) {}

  void push(State value) { entries_.push_back({std::move(value)}); }
  /// Returns nothing if no partition had a value.
  std::optional<State> take_result() {
    return entries_.empty() ? std::nullopt : std::optional<State>(std::in_place, std::move(entries_.back().value));
  }

  /// Passes `right` as it is if `merge` accepts that, because converting its view back would copy it.
  static void merge_values(State& left, const Merge& merge, const State& right) {
    if constexpr (accepts_state()) {
      merge_into(left, merge, right);
    } else {
      merge_into(left, merge, make_view<State>(right));
    }
  }

 private:
  struct Entry {
    State value;
  };

  static consteval bool accepts_state() {
    if constexpr (Merge::has_fixed_signature && !std::is_same_v<State, View<State>>) {
      using Left = std::conditional_t<Merge::template accepts<State&, View<State>>, State&, State>;
      return Merge::template accepts<Left, const State&>;
    } else {
      return true;
    }
  }

  std::size_t size() const override { return entries_.size(); }
  void push_encoded(const char* bytes) override { push(own<State>(decode<State>(bytes))); }
  void merge_last() override {
    merge_values(entries_[entries_.size() - 2].value, merge_, entries_.back().value);
    entries_.pop_back();
  }
  std::size_t get_encoded_size(std::size_t index) const override {
    return compute_encoded_size<State>(entries_[index].value);
  }
  void write(std::size_t index, BlockWriter& writer) const override { writer.add<State>(entries_[index].value); }

  const Merge& merge_;
  std::vector<Entry> entries_;
};

/// The leaves of a reduction. `summarize(scope, values)` may push the value of one partition.
template <class State, class Summarize, class Merge>
struct ReduceLeaves {
  Summarize summarize;
  Merge merge;
  PartitionId partition_count;

  Block materialize_range(ScopeSequence& scopes) const {
    SubtreeValues<State, Merge> values(merge);
    return values.reduce_range(scopes, partition_count, [&](Scope& scope) { summarize(scope, values); });
  }
};

/// A higher level of the same tree, whose partitions are subtrees of its input.
template <class State, class Merge>
struct MergeSubtrees {
  Merge merge;
  PartitionId input_count;
  PartitionId partition_count;

  Block materialize_range(ScopeSequence& scopes) const {
    SubtreeValues<State, Merge> values(merge);
    return values.reduce_range(scopes, partition_count,
                               [&](Scope& scope) { values.push_merged_input(scope, input_count); });
  }
};

/// Runs a reduction whose leaves `spec` computes from `parent`, and pushes its result, if it has one, onto `values`.
void run_reduction_job(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                       FunctionRef<Code(PartitionId input_count, PartitionId partition_count)> make_merge_code,
                       SubtreeStack& values);

/// Returns the merge of the values that `summarize` pushes for the partitions of `parent`, or nothing if there are
/// none.
template <class State, class Summarize, class Merge>
std::optional<State> reduce_partitions(const char* name, CallSite site, const NodePtr& parent, Summarize summarize,
                                       const Merge& merge) {
  // Instantiated here, its diagnostics name the user's call. They would not from the operator's virtual function.
  static_cast<void>(&SubtreeValues<State, Merge>::merge_values);
  const auto make_merge_code = [&](PartitionId input_count, PartitionId partition_count) {
    return make_code(MergeSubtrees<State, Merge>{merge, input_count, partition_count});
  };
  SubtreeValues<State, Merge> values(merge);
  run_reduction_job(name, site, parent,
                    ReduceLeaves<State, Summarize, Merge>{std::move(summarize), merge, get_tree_size(parent)},
                    make_merge_code, values);
  return values.take_result();
}

}  // namespace rekindle::detail
