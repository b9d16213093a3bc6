#include "cli/option_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <cmath>
#include <functional>
#include <ranges>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>

namespace apps {
namespace {

/// Boost adds the option's name. The argument stays out of Boost's message template, which would expand "%...%" in it.
struct InvalidArgument : po::error_with_option_name {
  InvalidArgument(std::string argument, std::string expected)
      : error_with_option_name(""), argument(std::move(argument)), expected(std::move(expected)) {}

  std::string argument;
  std::string expected;
};

/// Replaces Boost's `lexical_cast`, whose errors do not state the valid range.
template <class T>
class ValidatedValue : public po::typed_value<T> {
 public:
  /// Returns `std::nullopt` for an invalid argument.
  using Parser = std::function<std::optional<T>(const std::string&)>;

  ValidatedValue(const std::string& value_name, std::string expected, Parser parse, T* target = nullptr)
      : po::typed_value<T>(target), expected_(std::move(expected)), parse_(std::move(parse)) {
    this->value_name(value_name);
  }

  void xparse(boost::any& stored, const std::vector<std::string>& tokens) const override {
    po::validators::check_first_occurrence(stored);
    const std::string& argument = po::validators::get_single_string(tokens);
    const std::optional<T> value = parse_(argument);
    if (!value) throw InvalidArgument(argument, expected_);
    stored = *value;
  }

 private:
  std::string expected_;
  Parser parse_;
};

/// Unlike `po::bool_switch`, it accepts repetitions.
struct FlagValue : po::typed_value<bool> {
  using typed_value::typed_value;
  void xparse(boost::any& stored, const std::vector<std::string>&) const override { stored = true; }
};

}  // namespace

std::optional<std::int64_t> IntegerRange::parse_integer(const std::string& text) const {
  const auto value = rekindle::parse_number<std::int64_t>(text);
  return value && *value >= min && *value <= max ? value : std::nullopt;
}

std::string IntegerRange::to_string() const {
  return max == IntegerRange().max ? fmt::format("a 64-bit integer of at least {}", min)
                                   : fmt::format("an integer from {} to {}", min, max);
}

po::typed_value<bool>* make_flag_value(bool& target) {
  return (new FlagValue(&target))->default_value(false, "")->zero_tokens();
}

po::typed_value<std::int64_t>* make_integer_value(const char* value_name, IntegerRange range) {
  const auto parse = [range](const std::string& argument) { return range.parse_integer(argument); };
  return new ValidatedValue<std::int64_t>(value_name, range.to_string(), parse);
}

po::typed_value<double>* make_number_value(double& target, const char* value_name, double default_value,
                                           NumberRange range) {
  const bool allows_zero = range == NumberRange::non_negative;
  const auto parse = [allows_zero](const std::string& argument) {
    const auto value = rekindle::parse_number<double>(argument);
    return value && std::isfinite(*value) && (allows_zero ? *value >= 0 : *value > 0) ? value : std::nullopt;
  };
  const char* expected = allows_zero ? "a finite number of at least 0" : "a finite number above 0";
  return (new ValidatedValue<double>(value_name, expected, parse, &target))
      ->default_value(default_value, fmt::to_string(default_value));
}

po::typed_value<std::string>* make_text_value(const char* value_name) {
  const auto parse = [](const std::string& argument) {
    return argument.empty() ? std::nullopt : std::optional(argument);
  };
  return new ValidatedValue<std::string>(value_name, "a non-empty string", parse);
}

po::typed_value<std::string>* make_text_value(std::string& target, const char* value_name) {
  return make_text_value(value_name)->notifier([&target](const std::string& argument) { target = argument; });
}

po::typed_value<std::string>* make_list_value(std::vector<std::string>& target, const char* value_name) {
  return make_text_value(value_name)->notifier([&target](const std::string& argument) {
    target.clear();
    for (const auto item : std::views::split(argument, ',')) target.emplace_back(item.begin(), item.end());
  });
}

po::typed_value<std::string>* make_keyword_value(const std::vector<std::string>& keywords) {
  const auto parse = [keywords](const std::string& argument) {
    return std::ranges::contains(keywords, argument) ? std::optional(argument) : std::nullopt;
  };
  return new ValidatedValue<std::string>(fmt::to_string(fmt::join(keywords, "|")),
                                         fmt::format("'{}'", fmt::join(keywords, "' or '")), parse);
}

po::typed_value<std::string>* make_yes_no_value(std::optional<bool>& target) {
  return make_choice_value(target, {{"yes", true}, {"no", false}});
}

po::variables_map parse_options(const po::options_description& description, const std::vector<std::string>& arguments) {
  // Abbreviations would break scripts whenever an option is added.
  constexpr int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    const po::parsed_options parsed = po::command_line_parser(arguments).options(description).style(style).run();
    for (const po::option& option : parsed.options) {
      if (option.string_key.empty()) throw po::error(fmt::format("unexpected argument '{}'", option.value.at(0)));
    }
    po::variables_map values;
    po::store(parsed, values);
    if (!values.contains("help")) po::notify(values);
    return values;
  } catch (const InvalidArgument& error) {
    throw rekindle::InputError(
        fmt::format("{} must be {}, not '{}'", error.get_option_name(), error.expected, error.argument));
  } catch (const po::error& error) {
    throw rekindle::InputError(error.what());
  }
}

}  // namespace apps
