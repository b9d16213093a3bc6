#pragma once

#include <rekindle/detail/operators/jobs.hpp>
#include <rekindle/detail/operators/reduction.hpp>

// The actions that fold each partition and merge the results in partition order.
namespace rekindle::detail {

/// Folds a partition, record by record or batch by batch.
template <class T, class State, class Fn, bool ByBatch>
struct FoldPartition {
  State zero;
  Fn function;

  void operator()(Scope& scope, auto& values) const {
    State state = zero;
    Records<T> records = read_input<T>(scope);
    for (auto batch = records.next_batch(); !batch.empty(); batch = records.next_batch()) {
      if constexpr (ByBatch) {
        fold_into(state, function, batch);
      } else {
        for (Arg<T> record : batch) fold_into(state, function, record);
      }
    }
    // The temporary keeps the address of `state` from escaping, so that it can stay in registers.
    values.push(State(std::move(state)));
  }
};

template <class T, bool ByBatch = false, class State, class Add, class Merge>
State aggregate_impl(const char* name, CallSite site, const NodePtr& parent, State total, Add add, const Merge& merge) {
  // Instantiated here, its diagnostics name the user's call. They would not from the operator's virtual function.
  static_cast<void>(&fold_into<State, Add, std::conditional_t<ByBatch, std::span<const View<T>>&, Arg<T>>>);
  const auto merged =
      reduce_partitions<State>(name, site, parent, FoldPartition<T, State, Add, ByBatch>{total, std::move(add)}, merge);
  if (merged) SubtreeValues<State, Merge>::merge_values(total, merge, *merged);
  return total;
}

/// Reduces a partition to one value, or to none if it is empty.
template <class T, class Fn>
struct ReducePartition {
  Fn function;

  void operator()(Scope& scope, auto& values) const {
    Records<T> records = read_input<T>(scope);
    if (records.peek().empty()) return;
    T state = own<T>(records.peek().front());
    records.skip(1);
    records.for_each([&](Arg<T> record) { merge_into(state, function, record); });
    values.push(T(std::move(state)));  // a temporary, as in FoldPartition
  }
};

/// Throws `Error` if `parent` has no records.
template <class T, class Fn>
T reduce_impl(const char* name, CallSite site, const NodePtr& parent, const Fn& function) {
  std::optional<T> total = reduce_partitions<T>(name, site, parent, ReducePartition<T, Fn>{function}, function);
  if (!total) throw_empty_collection(name);
  return std::move(*total);
}

/// Throws `InputError`, naming `operation`, unless `depth` is at least 1.
void check_tree_depth(const char* operation, int depth);

}  // namespace rekindle::detail
