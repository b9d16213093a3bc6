#pragma once

#include <rekindle/options.hpp>
#include <vector>

namespace rekindle::detail {

/// Removes the runtime options that precede any `--` from `arguments`, and reads the remaining ones from the
/// environment. Throws `InputError` for an invalid value.
Options extract_options(std::vector<std::string>& arguments);

}  // namespace rekindle::detail
