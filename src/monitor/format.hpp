#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rekindle::monitor {

/// For example "1.50 MB", in powers of 1,024 like `--memory`.
std::string format_bytes(std::uint64_t bytes);
/// For example "12.0 ms" or "3 min 20 s".
std::string format_seconds(double seconds);
/// For example "1 task" or "2 tasks".
std::string format_count(std::uint64_t count, std::string_view noun);

/// Returns `text` as valid UTF-8 without control characters, truncated to at most `max_characters`.
std::string sanitize_text(std::string_view text, std::size_t max_characters = 200);

}  // namespace rekindle::monitor
