#pragma once

#include <string>
#include <utility>
#include <vector>

namespace rekindle {

/// Names and values of environment variables. If a name occurs more than once, its last value applies.
using Environment = std::vector<std::pair<std::string, std::string>>;

}  // namespace rekindle
