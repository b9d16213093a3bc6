#pragma once

#include <rekindle/detail/operators/emitting.hpp>
#include <rekindle/detail/operators/nodes.hpp>

// The basic operators that need no shuffle.
namespace rekindle::detail {

/// Applies `function`, which may be stateful, to each record of the first input in order.
template <class T, class U, class F>
CursorPtr<U> make_map_cursor(Scope& scope, F function) {
  using Result = decltype(function(std::declval<Arg<T>>()));
  // Small results that own no memory need neither an arena nor byte accounting.
  constexpr bool is_direct = std::is_trivially_destructible_v<Result> && sizeof(Result) <= 256;
  using Output = std::conditional_t<is_direct, Array<View<U>>, Batch<U>>;
  return make_cursor<U>([function, &task = scope.task, input = read_input<T>(scope), output = Output()]() mutable {
    const auto records = input.peek();
    std::size_t index = 0;
    if constexpr (is_direct) {
      const std::size_t count = std::min(records.size(), task.batch_records);
      output.resize(count);
      for (View<U>* out = output.data(); index < count; ++index) out[index] = make_view<U>(function(records[index]));
    } else {
      output.clear();
      while (index < records.size() && !output.is_full(task.batch_records)) output.add(function(records[index++]));
    }
    input.skip(index);
    return output.span();
  });
}

template <class T, class U, class Fn>
struct Map {
  Fn function;

  CursorPtr<U> open(Scope& scope) const {
    return make_map_cursor<T, U>(scope, [this](Arg<T> record) { return function(record); });
  }
};

/// `Rdd::map` with a node called `name`, for a function that is already bound.
template <class T, class Fn>
auto map_named(const char* name, CallSite site, const Rdd<T>& parent, Fn function, bool keeps_partitioning = false) {
  using U = Owned<decltype(function(std::declval<Arg<T>>()))>;
  return derive<U>(name, site, parent.node(), Map<T, U, Fn>{std::move(function)}, keeps_partitioning);
}

/// Keeps the records of the first input that satisfy `predicate`, which may be stateful and sees them in order.
template <class T, class Predicate>
CursorPtr<T> make_filter_cursor(Scope& scope, Predicate predicate) {
  auto fetch = [predicate, &task = scope.task, input = read_input<T>(scope), output = Array<View<T>>()]() mutable {
    std::size_t count = 0;
    while (count == 0 && !input.peek().empty()) {
      const auto records = input.peek().first(std::min(input.peek().size(), task.batch_records));
      output.resize(records.size());
      View<T>* const out = output.data();
      // A bit mask of the results leaves no branch to mispredict, and lets consecutive calls overlap.
      for (std::size_t start = 0; start < records.size(); start += 64) {
        const auto chunk = records.subspan(start, std::min<std::size_t>(64, records.size() - start));
        std::uint64_t match_mask = 0;
        for (std::size_t i = 0; i < chunk.size(); ++i) match_mask |= std::uint64_t{predicate(chunk[i])} << i;
        for (; match_mask != 0; match_mask &= match_mask - 1) out[count++] = chunk[std::countr_zero(match_mask)];
      }
      input.skip(records.size());
    }
    return std::span<const View<T>>(output.data(), count);
  };
  return make_cursor<T>(std::move(fetch));
}

template <class T, class Fn>
struct Filter {
  Fn function;

  CursorPtr<T> open(Scope& scope) const {
    return make_filter_cursor<T>(scope, [this](Arg<T> record) { return static_cast<bool>(function(record)); });
  }
};

/// The output record type of a function that takes `In...`: `Explicit` if the function also takes an `Emit<Explicit>`,
/// or, if `Explicit` is void, the element type of the range that it returns.
template <class Explicit, class Fn, class... In>
struct EmittedBy : std::type_identity<Explicit> {};
template <class Fn, class... In>
struct EmittedBy<void, Fn, In...>
    : std::type_identity<Owned<std::ranges::range_value_t<typename Fn::template Result<In...>>>> {};

template <bool TakesEmit, class U, class Fn, class... In>
inline void call_emitting(const Fn& function, Emit<U>& emit, In&&... input) {
  if constexpr (TakesEmit) {
    function(std::forward<In>(input)..., emit);
  } else {
    const auto emit_all = [&](auto&& range) {
      for (auto&& record : range) emit(record);
    };
    function.call_and_consume(emit_all, std::forward<In>(input)...);
  }
}

template <class T, class U, bool TakesEmit, class Fn>
struct FlatMap {
  Fn function;

  CursorPtr<U> open(Scope& scope) const {
    return make_emitting_cursor<U>(scope.task, [this, input = read_input<T>(scope)](EmittingCursor<U>& output) mutable {
      const auto records = input.peek();
      std::size_t index = 0;
      for (; index < records.size() && output.has_capacity(); ++index) {
        if constexpr (shape<T> == Shape::text) output.borrow_from(records[index]);
        call_emitting<TakesEmit, U>(function, output, records[index]);
      }
      input.skip(index);
      return !records.empty();
    });
  }
};

/// `Explicit` is as for `EmittedBy`.
template <class Explicit, class T, class Fn>
auto flat_map_impl(const char* name, CallSite site, const Rdd<T>& parent, Fn function,
                   bool keeps_partitioning = false) {
  using U = typename EmittedBy<Explicit, Fn, Arg<T>>::type;
  using Spec = FlatMap<T, U, !std::is_void_v<Explicit>, Fn>;
  return derive<U>(name, site, parent.node(), Spec{std::move(function)}, keeps_partitioning);
}

/// Calls the function once, with the records of each input, after the partition index if `TakesIndex`.
template <class U, bool TakesEmit, bool TakesIndex, class Fn, class... Ts>
struct MapPartitions {
  Fn function;

  CursorPtr<U> open(Scope& scope) const {
    return make_emitting_cursor<U>(scope.task, [this, &scope](Emit<U>& emit) {
      open_inputs_and_call<Ts...>(scope, emit);
      return false;
    });
  }

  Block materialize(Scope& scope) const {
    EmitToBlock<U> emit;
    open_inputs_and_call<Ts...>(scope, emit);
    return emit.finish();
  }

  /// Each level of the recursion opens one input, so they are opened in order.
  template <class Next, class... Remaining>
  [[gnu::noinline]] void open_inputs_and_call(Scope& scope, Emit<U>& emit, auto&... inputs) const {
    Records<Next> next = read_input<Next>(scope, sizeof...(inputs));
    if constexpr (sizeof...(Remaining) > 0) {
      open_inputs_and_call<Remaining...>(scope, emit, inputs..., next);
    } else if constexpr (TakesIndex) {
      call_emitting<TakesEmit>(function, emit, std::size_t{scope.partition}, inputs..., next);
    } else {
      call_emitting<TakesEmit>(function, emit, inputs..., next);
    }
  }
};

/// `Explicit` is as for `EmittedBy`.
template <class Explicit, bool TakesIndex, class Fn, class... Ts>
auto map_partitions_impl(const char* name, CallSite site, Fn function, const Rdd<Ts>&... parents) {
  using U = typename std::conditional_t<TakesIndex, EmittedBy<Explicit, Fn, std::size_t, Records<Ts>&...>,
                                        EmittedBy<Explicit, Fn, Records<Ts>&...>>::type;
  using Spec = MapPartitions<U, !std::is_void_v<Explicit>, TakesIndex, Fn, Ts...>;
  return Rdd<U>(add_zipped_node(name, site, {&parents.node()...}, Spec{std::move(function)}));
}

/// Concatenates all parent partitions: unions, `coalesce`, and the read side of a shuffle without aggregation.
template <class T>
struct Concatenate {
  UntypedCursorPtr open(Scope& scope) const { return concatenate_sources(scope, open_block<T>); }
  Block materialize(Scope& scope) const { return store_cursor(scope.task, *open(scope), write_batch<T>); }
};

}  // namespace rekindle::detail
