#pragma once

// Typed values for Boost.Program_options. Each validates its argument while the command line is parsed, and then
// assigns it to `target`, which must outlive the description that the value is added to.

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/variables_map.hpp>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace apps {

namespace po = boost::program_options;

struct IntegerRange {
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();

  /// The value of `text` if it is an integer in this range.
  std::optional<std::int64_t> parse_integer(const std::string& text) const;
  /// The range for an error message, as in "an integer from 1 to 9".
  std::string to_string() const;
};

enum class NumberRange { non_negative, positive };

/// An option without an argument. It may be repeated.
po::typed_value<bool>* make_flag_value(bool& target);
po::typed_value<std::int64_t>* make_integer_value(const char* value_name, IntegerRange range);
/// Accepts finite numbers only.
po::typed_value<double>* make_number_value(double& target, const char* value_name, double default_value,
                                           NumberRange range = NumberRange::non_negative);
/// Rejects an empty argument.
po::typed_value<std::string>* make_text_value(const char* value_name);
po::typed_value<std::string>* make_text_value(std::string& target, const char* value_name);
/// A comma-separated list.
po::typed_value<std::string>* make_list_value(std::vector<std::string>& target, const char* value_name);
/// Accepts one of `keywords`.
po::typed_value<std::string>* make_keyword_value(const std::vector<std::string>& keywords);
po::typed_value<std::string>* make_yes_no_value(std::optional<bool>& target);

template <std::integral Integer>
po::typed_value<std::int64_t>* make_integer_value(Integer& target, const char* value_name, IntegerRange range = {}) {
  return make_integer_value(value_name, range)->notifier([&target](std::int64_t value) {
    target = static_cast<Integer>(value);
  });
}

/// Accepts one of the keywords in `choices`, and assigns the value that is paired with it.
template <class T>
po::typed_value<std::string>* make_choice_value(
    T& target, const std::vector<std::pair<std::string, std::type_identity_t<T>>>& choices) {
  std::vector<std::string> keywords;
  keywords.reserve(choices.size());
  for (const auto& choice : choices) keywords.push_back(choice.first);
  return make_keyword_value(keywords)->notifier([&target, choices](const std::string& argument) {
    for (const auto& [keyword, value] : choices) {
      if (keyword == argument) target = value;
    }
  });
}

/// Parses `arguments` and assigns the targets of `description`. If `description` has the option `--help` and it is
/// present, no target is assigned and required options may be absent. Throws `InputError`.
po::variables_map parse_options(const po::options_description& description, const std::vector<std::string>& arguments);

}  // namespace apps
