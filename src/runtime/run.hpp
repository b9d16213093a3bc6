#pragma once

#include <rekindle/context.hpp>

namespace rekindle::detail {

/// As `run` without a launcher, but with `worker_count` workers of ranks 1 and up, which run as threads of this process
/// and share its memory budget. Tests use it to exercise exchanges under the sanitizers.
int run_in_process(int argc, char** argv, int worker_count, const std::function<void(Context&)>& driver);

}  // namespace rekindle::detail
