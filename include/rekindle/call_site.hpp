#pragma once

#include <cstdint>

namespace rekindle {
namespace detail {

/// Returns a value that no earlier call has returned.
std::uint64_t allocate_call_id();

}  // namespace detail

/// The source location of a call to an operation, which error messages and the report show. As a defaulted last
/// parameter, it takes the caller's location.
struct CallSite {
  CallSite(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}
  const char* file;  ///< the path of the source file
  int line;          ///< the line number
  /// Shared by all the nodes that one call creates.
  std::uint64_t call_id = detail::allocate_call_id();
};

}  // namespace rekindle
