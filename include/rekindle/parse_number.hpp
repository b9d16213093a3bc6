#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace rekindle {

/// The value of `text` if all of it is one decimal number in the range of `Number`, and otherwise `std::nullopt`.
/// The syntax is that of `std::from_chars`: no white space, no leading `+`, and no dependence on the locale.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace rekindle
