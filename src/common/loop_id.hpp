#pragma once

#include <cstdint>

namespace rekindle::detail {

/// Identifies one call of `Context::iterate` that is not inside another. 0 stands for the code outside all loops.
using LoopId = std::uint64_t;

/// The loop whose body the calling thread is running. A resumed run skips iterations, so nothing that happens in a
/// body may count toward the name or the identity of a later checkpoint.
inline thread_local LoopId current_loop = 0;

}  // namespace rekindle::detail
