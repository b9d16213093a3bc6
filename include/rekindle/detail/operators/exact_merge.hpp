#pragma once

#include <limits>
#include <map>
#include <rekindle/function.hpp>

// The built-in merge functions whose result is independent of how their arguments are grouped.
namespace rekindle::detail {

/// The merge function of `distinct`.
struct KeepFirst {
  void operator()(auto&, const auto&) const {}
};

/// Whether `Fn` is `std::plus` on signed integers of type V. Such sums are computed with `Carries`.
template <class V, class Fn>
inline constexpr bool is_checked_sum = std::is_same_v<Fn, Function<CheckedPlus<V, V>>>;

template <class V, class Fn, template <class> class... Operations>
inline constexpr bool is_any_operation =
    ((std::is_same_v<Fn, Function<Operations<void>>> || std::is_same_v<Fn, Function<Operations<V>>>) || ...);

/// Whether `Fn` is exactly associative on V, so that a map task may merge the values of several partitions.
template <class V, class Fn>
inline constexpr bool is_exact_merge =
    is_checked_sum<V, Fn> || (std::is_empty_v<V> && std::is_same_v<Fn, Function<KeepFirst>>) ||
    (std::is_integral_v<V> && is_any_operation<V, Fn, std::plus, std::bit_and, std::bit_or, std::bit_xor>);

/// The multiples of 2^bits by which signed sums have wrapped around. They make a sum overflow only if its total does,
/// whichever partial sums are computed.
class Carries {
 public:
  /// Adds `term` to `sum`, which `index` identifies.
  template <class V>
  RK_INLINE void add(std::size_t index, V& sum, V term) {
    V result;
    if (__builtin_add_overflow(sum, term, &result)) [[unlikely]]
      add_carry(index, term < 0 ? -1 : 1);
    sum = result;
  }

  /// Calls `visit(index, term)` with terms that add up to the carries of each sum, in index order.
  template <class V, class Visit>
  void for_each_term(Visit visit) const {
    for (const auto& [index, count] : counts_) {
      for (std::int64_t half = 0; half < 2 * std::abs(count); ++half) {
        visit(index, count < 0 ? std::numeric_limits<V>::min() : std::numeric_limits<V>::max());
        if (count > 0) visit(index, V{1});
      }
    }
  }

  /// Throws `Error` if a sum is out of the range of its `bits`-bit type.
  void check_overflow(int bits) const {
    if (!counts_.empty()) throw_overflow(bits);
  }
  void clear() { counts_.clear(); }

 private:
  void add_carry(std::size_t index, int carry);

  std::map<std::size_t, std::int64_t> counts_;  ///< only those that are not 0
};

}  // namespace rekindle::detail
