#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <optional>
#include <rekindle/options.hpp>
#include <rekindle/parse_number.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "common/log_level.hpp"

/// Typed values for Boost.Program_options, shared by the library and the launcher. A value type has a member `value`,
/// a static `parse`, which returns `std::nullopt` for invalid text, and a static `describe_range` for the error
/// message.
namespace rekindle::option_values {

/// Accepts floating-point syntax too, such as `1e3`.
template <int min, int max>
struct Integer {
  int value;

  static std::optional<Integer> parse(std::string_view text) {
    const auto number = parse_number<double>(text);
    if (number && *number >= min && *number <= max && std::trunc(*number) == *number) {
      return Integer{static_cast<int>(*number)};
    }
    return std::nullopt;
  }
  static std::string describe_range() { return fmt::format("an integer from {} to {}", min, max); }
};

template <int min_milliseconds>
struct Seconds {
  static constexpr double min = min_milliseconds / 1000.0;
  static constexpr double max = 1e9;
  double value;

  static std::optional<Seconds> parse(std::string_view text) {
    const auto number = parse_number<double>(text);
    if (number && *number >= min && *number <= max) return Seconds{*number};
    return std::nullopt;
  }
  static std::string describe_range() { return fmt::format("a number of seconds from {} to {}", min, max); }
};

/// A number of bytes with an optional binary unit in either case: K, M, G or T, alone or followed by B or iB.
struct ByteSize {
  std::uint64_t value;

  static std::optional<ByteSize> parse(std::string_view text) {
    constexpr std::string_view unit_prefixes = "KMGT";
    std::string uppercase(text);
    for (char& character : uppercase)
      character = static_cast<char>(std::toupper(static_cast<unsigned char>(character)));
    int exponent = 0;
    const std::size_t unit_offset = uppercase.find_first_of(unit_prefixes);
    if (unit_offset != std::string::npos) {
      const std::string suffix = uppercase.substr(unit_offset + 1);
      if (!suffix.empty() && suffix != "B" && suffix != "IB") return std::nullopt;
      exponent = 10 * (static_cast<int>(unit_prefixes.find(uppercase[unit_offset])) + 1);
    }
    const double bytes = std::ldexp(parse_number<double>(text.substr(0, unit_offset)).value_or(0), exponent);
    if (bytes >= 1024 && bytes <= 1e18) return ByteSize{static_cast<std::uint64_t>(bytes)};
    return std::nullopt;
  }
  static std::string describe_range() { return "a size from 1K to 1e18 bytes, such as 64M or 2G"; }
};

struct LogLevelName {
  LogLevel value;

  static std::optional<LogLevelName> parse(std::string_view text) {
    const auto& names = detail::log_level_names;
    const auto name = std::ranges::find(names, text);
    if (name == names.end()) return std::nullopt;
    return LogLevelName{static_cast<LogLevel>(name - names.begin())};
  }
  static std::string describe_range() { return "debug, info, warning or error"; }
};

/// Boost finds this overload by argument-dependent lookup, and substitutes the option's name in the message.
template <class Value>
void validate(boost::any& result, const std::vector<std::string>& tokens, Value*, int) {
  namespace po = boost::program_options;
  po::validators::check_first_occurrence(result);
  const std::string& text = po::validators::get_single_string(tokens);
  const std::optional<Value> parsed = Value::parse(text);
  if (!parsed) {
    throw po::error_with_option_name(
        fmt::format("invalid value '{}' for %canonical_option%: expected {}", text, Value::describe_range()));
  }
  result = *parsed;
}

/// The semantic of an option whose argument is parsed as a `Value` and stored in `target` by `notify`.
template <class Value, class Target>
boost::program_options::value_semantic* bind_value(Target& target, const char* value_name) {
  return boost::program_options::value<Value>()->value_name(value_name)->notifier([&target](const Value& parsed) {
    target = parsed.value;
  });
}

inline boost::program_options::value_semantic* bind_path(std::string& target, const char* value_name) {
  return boost::program_options::value(&target)->value_name(value_name);
}

/// The semantic of an option without an argument. Unlike `bool_switch`, it leaves `target` unchanged if absent.
inline boost::program_options::value_semantic* bind_flag(bool& target, bool value_if_present = true) {
  return boost::program_options::value(&target)->implicit_value(value_if_present, "")->zero_tokens();
}

}  // namespace rekindle::option_values
