#pragma once

#include <cstdint>
#include <utility>

namespace rekindle {

/// The ids of the source vertex and the target vertex.
using Edge = std::pair<std::uint64_t, std::uint64_t>;

}  // namespace rekindle
