#include "io/hdf5/time_units.hpp"

#include <rekindle/parse_number.hpp>

namespace rekindle::hdf5 {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

// Each `consume_*` function removes what it matches from the start of `text`.

std::string_view consume_characters(std::string_view& text, std::string_view characters) {
  const std::string_view prefix = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(prefix.size());
  return prefix;
}

bool consume_spaces(std::string_view& text) { return !consume_characters(text, " ").empty(); }

bool consume_literal(std::string_view& text, std::string_view literal) {
  if (!text.starts_with(literal)) return false;
  text.remove_prefix(literal.size());
  return true;
}

bool consume_number(std::string_view& text, std::size_t max_digits, int& number) {
  const std::string_view digits = consume_characters(text, decimal_digits);
  number = parse_number<int>(digits).value_or(0);
  return !digits.empty() && digits.size() <= max_digits;
}

/// Whether the first character after any spaces is one of `characters`.
bool continues_with(std::string_view text, std::string_view characters) {
  consume_spaces(text);
  return !text.empty() && characters.contains(text.front());
}

bool consume_date(std::string_view& text, CalendarDate& date) {
  if (!consume_number(text, 4, date.year)) return false;
  if (!consume_literal(text, "-")) return true;
  if (!consume_number(text, 2, date.month)) return false;
  return !consume_literal(text, "-") || consume_number(text, 2, date.day);
}

bool consume_time_of_day(std::string_view& text, TimeUnitsFields& fields) {
  if (!consume_number(text, 2, fields.hour)) return false;
  if (!consume_literal(text, ":")) return true;
  if (!consume_number(text, 2, fields.minute)) return false;
  if (!consume_literal(text, ":")) return true;
  if (!consume_number(text, 2, fields.second)) return false;
  if (!consume_literal(text, ".")) return true;
  constexpr std::size_t nanosecond_digits = 9;
  const std::string_view fraction = consume_characters(text, decimal_digits);
  for (std::size_t index = 0; index < nanosecond_digits; ++index) {
    fields.nanosecond = 10 * fields.nanosecond + (index < fraction.size() ? fraction[index] - '0' : 0);
  }
  return fraction.find_first_not_of('0', nanosecond_digits) == std::string_view::npos;
}

bool consume_zone_offset(std::string_view& text, int& offset_minutes) {
  consume_spaces(text);
  const bool is_negative = consume_literal(text, "-");
  if (!is_negative) consume_literal(text, "+");
  std::string_view hours = consume_characters(text, decimal_digits);
  std::string_view minutes = "00";
  if (consume_literal(text, ":")) {
    minutes = consume_characters(text, decimal_digits);
  } else if (hours.size() > 2) {
    minutes = hours.substr(hours.size() - 2);
    hours.remove_suffix(2);
  }
  if (hours.empty() || hours.size() > 2 || minutes.size() != 2) return false;
  offset_minutes = 60 * parse_number<int>(hours).value_or(0) + parse_number<int>(minutes).value_or(0);
  if (is_negative) offset_minutes = -offset_minutes;
  return true;
}

}  // namespace

std::optional<TimeUnitsFields> parse_time_units_fields(std::string_view text) {
  TimeUnitsFields fields{.unit = consume_characters(text, "abcdefghijklmnopqrstuvwxyz0123456789_")};
  if (fields.unit.empty() || !consume_spaces(text) || !consume_literal(text, "since") || !consume_spaces(text))
    return {};
  if (!consume_date(text, fields.date)) return {};
  if (consume_literal(text, "t") || (continues_with(text, decimal_digits) && consume_spaces(text))) {
    if (!consume_time_of_day(text, fields)) return {};
    if (continues_with(text, "+-0123456789") && !consume_zone_offset(text, fields.zone_offset_minutes)) return {};
  }
  if (text.empty()) return fields;
  consume_spaces(text);
  if (text == "z" || text == "utc" || text == "gmt") return fields;
  return {};
}

}  // namespace rekindle::hdf5
