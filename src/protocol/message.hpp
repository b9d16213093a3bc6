#pragma once

#include <rekindle/detail/memory/shared_bytes.hpp>
#include <vector>

namespace rekindle::detail {

/// Fragments that are delivered together, without being concatenated.
using Message = std::vector<SharedBytes>;

}  // namespace rekindle::detail
