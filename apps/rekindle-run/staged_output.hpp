#pragma once

#include <string>

namespace rekindle::launcher {

/// Removes the staging paths that the file `journal` lists, which remain after the loss of a driver.
void remove_staged_output(const std::string& journal);

}  // namespace rekindle::launcher
