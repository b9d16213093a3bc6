#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

namespace rekindle::detail {

/// "cannot OPERATION PATH: " and the system's message for the error `code`.
[[gnu::cold]] inline std::string format_system_error(std::string_view operation, const std::string& path,
                                                     int code = errno) {
  return "cannot " + std::string(operation) + " " + path + ": " + std::generic_category().message(code);
}

/// Repeats `call`, a system call, while it fails with EINTR.
template <class Call>
auto retry_on_eintr(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

}  // namespace rekindle::detail
