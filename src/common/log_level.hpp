#pragma once

#include <array>
#include <rekindle/options.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace rekindle::detail {

/// The values of `--log-level`, indexed by `LogLevel`. spdlog uses the same names.
inline constexpr std::array<std::string_view, 4> log_level_names{"debug", "info", "warning", "error"};

inline std::string get_log_level_name(LogLevel level) {
  return std::string(log_level_names.at(std::to_underlying(level)));
}

}  // namespace rekindle::detail
