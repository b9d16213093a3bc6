#pragma once

#include <functional>
#include <new>
#include <rekindle/detail/serialization/codec.hpp>

namespace rekindle {

template <class T>
class Rdd;

namespace detail {

template <class F>
concept FunctionPointer = std::is_pointer_v<F> && std::is_function_v<std::remove_pointer_t<F>>;

/// A pointer to a function. Its serialised form is independent of load addresses, so it is valid on every rank and in
/// every run of one build.
class FunctionAddress {
 public:
  using Pointer = void (*)();

  FunctionAddress() = default;
  /// Throws `InputError` if `pointer` is null, or points into neither the executable nor a shared library.
  explicit FunctionAddress(Pointer pointer);

  Pointer get() const { return pointer_; }

  void save(OutputArchive& archive) const;
  /// Throws `Error` if this process has not loaded the function.
  void load(InputArchive& archive);

 private:
  Pointer pointer_ = nullptr;
  /// The name under which a shared library exports the function. If empty, the next two members locate it.
  std::string symbol_;
  std::uint64_t object_digest_ = 0;
  std::uint64_t offset_ = 0;  ///< from the object's load address
};

/// A function object as bytes, which unlike a closure can be default-constructed and assigned.
template <class F>
struct Closure {
  alignas(F) std::array<char, sizeof(F)> bytes{};
  const F& get() const { return *std::launder(reinterpret_cast<const F*>(bytes.data())); }
};
template <FunctionPointer F>
struct Closure<F> {
  FunctionAddress address;
  F get() const { return reinterpret_cast<F>(address.get()); }
};
template <class F>
inline constexpr bool is_opaque<Closure<F>> = !FunctionPointer<F>;
template <class F>
  requires std::is_empty_v<F>
inline constexpr std::size_t value_bytes<Closure<F>> = 0;

/// Generic lambdas cannot be probed for the types that they accept: one that is invalid in the body is a hard error.
template <class F>
concept FixedSignature = FunctionPointer<F> || requires { &F::operator(); };

template <class T>
using StandardSpan = std::span<const T>;
/// Unlike `Text` and `Span`, these views never convert to owning types implicitly.
template <class X>
using StandardView = typename ViewOf<Owned<X>, std::string_view, StandardSpan>::type;
template <class X>
using ArgumentAsStandardView = std::conditional_t<std::is_same_v<std::decay_t<X>, Owned<X>>, X, const StandardView<X>&>;

/// Adds to a generic F an overload that only reads its first argument. For a mutable `State`, overload resolution
/// selects that one unless F binds a mutable reference to it, and F's body is not compiled for any other type.
struct ReadOnlyOverloadSelected {};
template <class F, class State, class... Rest>
struct WithReadOnlyOverload : F {
  using F::operator();
  ReadOnlyOverloadSelected operator()(const State&, Rest&&...) const;
};

/// A serialisable function with the arguments that are bound after its own.
template <class F, class... Args>
struct Function {
  Closure<F> closure;
  std::tuple<Args...> arguments;

  static constexpr bool has_fixed_signature = FixedSignature<F>;
  template <class... X>
  static constexpr bool accepts = std::is_invocable_v<const F&, X..., const Args&...>;
  template <class... X>
  using Result = std::invoke_result_t<const F&, X..., const Args&...>;
  template <class... X>
  static constexpr bool returns_value = requires { requires !std::is_void_v<Result<X...>>; };
  template <class... X>
  static constexpr bool returns_void = requires { requires std::is_void_v<Result<X...>>; };

  /// Whether a call with a `State&` and an X, which returns void, can modify the state.
  template <class State, class X>
  static consteval bool can_modify_state() {
    if constexpr (!accepts<State&, X>) {
      return false;
    } else if constexpr (has_fixed_signature || has_typed_first_parameter<X>) {
      return !returns_void<const State&, X>;
    } else if constexpr (std::is_final_v<F>) {
      return !accepts<State, X>;
    } else {
      return !requires(const WithReadOnlyOverload<F, State, X, const Args&...>& function, State& state) {
        {
          function(state, std::declval<X>(), std::declval<const Args&>()...)
        } -> std::same_as<ReadOnlyOverloadSelected>;
      };
    }
  }

  /// Passes the result to `consume` while any temporaries made for the function's parameters are alive.
  template <class Consume, class... X>
  auto call_and_consume(Consume&& consume, X&&... values) const {
    static_assert(accepts<X...>,
                  "rekindle: the function cannot be called with this record and the bound arguments. Take them by "
                  "value or by const reference: records are immutable, and a lambda must not be `mutable`");
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      if constexpr (returns_value<X...>) {
        require_evaluated<Result<X...>, F>();
        return consume(closure.get()(std::forward<X>(values)..., std::get<I>(arguments)...));
      } else {
        return closure.get()(std::forward<X>(values)..., std::get<I>(arguments)...);
      }
    }(std::index_sequence_for<Args...>{});
  }

  /// The result may borrow from `values` and the bound arguments, but never from a temporary.
  template <class... X>
  auto operator()(X&&... values) const {
    const auto detach_result = []<class R>(R&& result) {
      if constexpr (copies_arguments<X...>()) {
        return own<Owned<R>>(std::forward<R>(result));
      } else {
        return std::decay_t<R>(std::forward<R>(result));
      }
    };
    return call_and_consume(detach_result, std::forward<X>(values)...);
  }

 private:
  /// Braces match no `auto`, so this probes the first parameter without compiling the body for another type.
  template <class... Rest>
  static constexpr bool has_typed_first_parameter =
      requires(const F& function) { function({}, std::declval<Rest>()..., std::declval<const Args&>()...); };

  template <class First, class... Rest>
  static consteval bool copies_arguments() {
    if constexpr (has_fixed_signature) {
      return !accepts<ArgumentAsStandardView<First>, ArgumentAsStandardView<Rest>...>;
    } else if constexpr (has_typed_first_parameter<Rest...>) {
      return !accepts<ArgumentAsStandardView<First>, Rest...>;
    } else {
      return false;
    }
  }
};

// Without bound arguments, a `Function` is encoded as its closure. Stating that spares the reflection of its members.
template <class F>
inline constexpr bool is_opaque<Function<F>> = is_opaque<Closure<F>>;
template <class F>
  requires(!FunctionPointer<F>)
inline constexpr std::size_t value_bytes<Function<F>> = value_bytes<Closure<F>>;

/// The default of the optional parameters for bound arguments.
struct Unbound {};

template <class X>
auto copy_bound_argument(const X& value) {
  static_assert(!is_instance<X, Rdd>,
                "rekindle: an Rdd cannot be used inside a task. Join with it, or collect it and broadcast the result");
  if constexpr (std::is_same_v<X, Unbound>) {
    return std::tuple<>();
  } else {
    return std::tuple<Owned<const X&>>(own<Owned<const X&>>(value));
  }
}

/// `state = f(state, value)`, or `f(state, value)` for a function that works in place and returns nothing.
template <class State, class Fn, class X>
inline void fold_into(State& state, const Fn& function, X&& value) {
  using StateArgument = std::conditional_t<Fn::template accepts<State&, X>, State&, State>;
  if constexpr (Fn::template returns_void<StateArgument, X>) {
    static_assert(Fn::template can_modify_state<State, X>(),
                  "rekindle: this merge function has no effect: it returns void, and its first parameter is not a "
                  "mutable lvalue reference. Return the merged value, or declare that parameter as `T&` or `auto&`");
    function(static_cast<StateArgument&&>(state), std::forward<X>(value));
  } else if constexpr (!Fn::template accepts<State&, X>) {
    state = own<State>(function(std::move(state), std::forward<X>(value)));
  } else if constexpr (Fn::template accepts<State, X>) {
    state = own<State>(function(std::move(state), std::forward<X>(value)));
  } else {
    state = own<State>(function(state, std::forward<X>(value)));
  }
}

/// `fold_into` for two values of one type. A generic function gets both as T, so that `std::max(a, b)` compiles.
template <class T, class Fn, class X>
inline void merge_into(T& state, const Fn& function, const X& value) {
  if constexpr (Fn::has_fixed_signature || std::is_same_v<T, X>) {
    fold_into(state, function, value);
  } else {
    fold_into(state, function, own<T>(value));
  }
}

/// Records a closure or an argument that the body of the calling thread's loop binds, if that loop keeps checkpoints.
void note_bound_value(const void* value, std::string (*encode)(const void* value), bool is_plain);

[[noreturn]] void throw_overflow(int bits);

/// `+`, but an overflow of signed integers is an `Error`.
template <class T, class Term>
struct CheckedPlus {
  T operator()(const T& left, const Term& right) const {
    T sum;
    if (__builtin_add_overflow(left, right, &sum)) throw_overflow(8 * sizeof(T));
    return sum;
  }
};

/// Returns `function`, or a `CheckedPlus` if it is `std::plus` on signed integers.
template <class T, class Term = T, class F>
auto add_overflow_check(const F& function) {
  if constexpr (std::signed_integral<T> && std::integral<Term> && !std::is_same_v<Term, bool> &&
                is_instance<F, std::plus>) {
    return CheckedPlus<T, Term>{};
  } else {
    return function;
  }
}

/// Rejects an integer zero whose type is narrower than the result of `Fn`.
template <class State, class Fn, class X>
constexpr void require_wide_state() {
  if constexpr (std::is_integral_v<State>) {
    if constexpr (Fn::template accepts<State&, X>) {
      using Result = std::decay_t<typename Fn::template Result<State&, X>>;
      if constexpr (std::is_arithmetic_v<Result>) {
        static_assert(std::is_integral_v<Result> && sizeof(Result) <= std::max(sizeof(State), sizeof(int)),
                      "rekindle: the zero's type would truncate the function's result. Write 0.0 or std::int64_t{0}");
      }
    }
  }
}

template <class F>
Closure<F> make_closure(const F& function) {
  static_assert(FunctionPointer<F> || (std::is_class_v<F> && PointerFree<F>),
                "rekindle: this function runs on other ranks, so it must be a plain function, or a lambda or function "
                "object that captures only plain values, by copy. Pass anything else after it, as with std::thread: "
                "rdd.filter([](auto line, const std::string& word) { ... }, word)");
  Closure<F> closure;
  if constexpr (FunctionPointer<F>) {
    closure.address = FunctionAddress(reinterpret_cast<FunctionAddress::Pointer>(function));
    note_bound_value(&closure, encode_erased<Closure<F>>, false);
  } else if constexpr (!std::is_empty_v<F> && PointerFree<F>) {
    std::memcpy(closure.bytes.data(), &function, sizeof function);
    clear_padding<F>(closure.bytes.data());
    note_bound_value(&closure, encode_erased<Closure<F>>, true);
  }
  return closure;
}

template <class F, class... Bound>
Function<F, Bound...> make_function(Closure<F> closure, std::tuple<Bound...> arguments) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (note_bound_value(&std::get<I>(arguments), encode_erased<Bound>, std::is_trivially_copyable_v<Bound>), ...);
  }(std::index_sequence_for<Bound...>{});
  return {std::move(closure), std::move(arguments)};
}

}  // namespace detail

/// Binds `arguments` after a function's own parameters, by value, as `std::thread` does. Most operations do this for
/// the arguments that follow their function; those that take several functions or a partition count accept the result
/// of `bind`.
///
/// `function` is a lambda or function object that captures only plain values, by copy; or a plain or static member
/// function of the executable or of a shared library that all ranks have loaded. Unlike a lambda, a plain function is
/// called through a pointer, so it is not inlined into the loop over records.
template <class F, class... Args>
auto bind(F function, const Args&... arguments) {
  constexpr bool has_arguments = (!std::is_same_v<Args, detail::Unbound> || ...);
  if constexpr (detail::is_instance<F, detail::Function>) {
    static_assert(!has_arguments, "rekindle: pass all arguments to a single call of rk::bind");
    return function;
  } else if constexpr (has_arguments) {
    return detail::make_function(detail::make_closure(function),
                                 std::tuple_cat(detail::copy_bound_argument(arguments)...));
  } else {
    return detail::Function<F>{detail::make_closure(function), {}};
  }
}

}  // namespace rekindle

// A parameter pack cannot precede the defaulted call site, so operations have five optional parameters instead.

/// The template parameters of an operation that takes a function of type `F` and up to five bound arguments.
#define RK_FUNCTION                                                                              \
  class F, class A1 = ::rekindle::detail::Unbound, class A2 = ::rekindle::detail::Unbound,       \
                 class A3 = ::rekindle::detail::Unbound, class A4 = ::rekindle::detail::Unbound, \
                 class A5 = ::rekindle::detail::Unbound
/// The parameters for those arguments, followed by `CallSite site`.
#define RK_ARGUMENTS \
  const A1 &a1 = {}, const A2 &a2 = {}, const A3 &a3 = {}, const A4 &a4 = {}, const A5 &a5 = {}, CallSite site = {}
/// Binds those arguments to `function`.
#define RK_BIND(function) ::rekindle::bind(function, a1, a2, a3, a4, a5)
