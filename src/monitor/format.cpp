#include "monitor/format.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/nowide/utf/convert.hpp>

namespace rekindle::monitor {
namespace {

std::string format_three_digits(double value, const char* unit) {
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

}  // namespace

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit_index = 0;
  for (; value >= 1024; ++unit_index) value /= 1024;
  return format_three_digits(value, units.at(unit_index));
}

std::string format_seconds(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.0f} µs", seconds * 1e6);
  if (seconds < 1) return format_three_digits(seconds * 1e3, "ms");
  if (seconds < 120) return format_three_digits(seconds, "s");
  const auto whole_seconds = static_cast<std::uint64_t>(seconds);
  return whole_seconds < 7200 ? fmt::format("{} min {} s", whole_seconds / 60, whole_seconds % 60)
                              : fmt::format("{} h {} min", whole_seconds / 3600, whole_seconds / 60 % 60);
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string sanitize_text(std::string_view text, std::size_t max_characters) {
  using boost::nowide::utf::convert_string;
  std::u32string characters = convert_string<char32_t>(text.data(), text.data() + text.size());
  if (characters.size() > max_characters) characters.replace(max_characters - 1, characters.npos, U"…");
  for (char32_t& character : characters) {
    if (character < 0x20 || (character >= 0x7f && character < 0xa0)) character = ' ';
  }
  return convert_string<char>(characters.data(), characters.data() + characters.size());
}

}  // namespace rekindle::monitor
