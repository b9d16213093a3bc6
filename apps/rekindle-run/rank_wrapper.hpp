#pragma once

#include <string_view>

namespace rekindle::launcher {

/// The first argument with which mpirun runs this program as the wrapper of each rank.
inline constexpr std::string_view rank_wrapper_option = "--exec-rank";

/// Runs `command`, a null-terminated argument list. Only a parent can obtain a wait status, so on rank 0 this
/// process forks, reports the child's wait status to the supervisor and terminates with it. Other ranks only `exec`.
[[noreturn]] void run_rank(char** command);

}  // namespace rekindle::launcher
