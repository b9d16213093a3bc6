#pragma once

#include <cstddef>
#include <rekindle/detail/serialization/inline.hpp>

namespace rekindle::detail {

/// Calls `apply(i, locate(i))` for each i below `count`, in order, but locates four items at a time. This is much
/// faster where speculative store bypass is disabled, as in many virtual machines.
template <class Locate, class Apply>
RK_INLINE inline void scatter(std::size_t count, Locate locate, Apply apply) {
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const auto first = locate(i);
    const auto second = locate(i + 1);
    const auto third = locate(i + 2);
    const auto fourth = locate(i + 3);
    apply(i, first);
    apply(i + 1, second);
    apply(i + 2, third);
    apply(i + 3, fourth);
  }
  for (; i < count; ++i) apply(i, locate(i));
}

}  // namespace rekindle::detail
