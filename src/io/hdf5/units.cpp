#include "io/hdf5/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <rekindle/error.hpp>

#include "io/hdf5/time_units.hpp"

// Time coordinates as in section 4.4 of the CF conventions.
namespace rekindle::hdf5 {
namespace {

constexpr std::int64_t second_ns = 1'000'000'000;
constexpr std::int64_t minute_ns = 60 * second_ns;
constexpr std::int64_t hour_ns = 60 * minute_ns;
constexpr std::int64_t day_ns = 24 * hour_ns;

struct TimeUnits {
  std::int64_t unit_ns;
  __int128 origin_ns;  ///< since the start of year 0 of the calendar
};

std::string to_lower_case(std::string text) {
  for (char& character : text) character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return text;
}

std::string normalize_calendar(const std::string& attribute) {
  std::string name = to_lower_case(attribute);
  if (name.empty() || name == "gregorian") return "standard";
  if (name == "365_day") return "noleap";
  if (name == "366_day") return "all_leap";
  return name;
}

/// The number of leap years from year 0 up to but excluding `year`; nothing for an unknown calendar.
std::optional<int> count_leap_years(const std::string& calendar, int year) {
  if (calendar == "noleap") return 0;
  if (calendar == "all_leap") return year;
  if (calendar == "julian") return (year + 3) / 4;
  if (calendar == "proleptic_gregorian" || calendar == "tai") {
    return (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
  }
  return {};
}

/// The days since the start of year 0; nothing if `calendar` is unknown or has no such date.
std::optional<int> count_days(const std::string& calendar, CalendarDate date) {
  if (date.month < 1 || date.month > 12 || date.day < 1) return {};
  if (calendar == "360_day") {
    if (date.day > 30) return {};
    return 360 * date.year + 30 * (date.month - 1) + date.day - 1;
  }
  if (calendar == "standard") {
    // Julian 1582-10-04 is followed by Gregorian 1582-10-15, and the Julian year 0 starts two days earlier.
    if (date >= CalendarDate{1582, 10, 15}) return count_days("proleptic_gregorian", date);
    if (date > CalendarDate{1582, 10, 4}) return {};
    return count_days("julian", date).transform([](int days) { return days - 2; });
  }
  const std::optional<int> leap_years = count_leap_years(calendar, date.year);
  if (!leap_years || (calendar == "julian" && date.year == 0)) return {};
  const int leap_day = *count_leap_years(calendar, date.year + 1) - *leap_years;
  const std::array month_days{31, 28 + leap_day, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (date.day > month_days[date.month - 1]) return {};
  const int earlier_days = std::reduce(month_days.begin(), month_days.begin() + date.month - 1);
  return 365 * date.year + *leap_years + earlier_days + date.day - 1;
}

/// Months and years have a fixed length only in the 360-day calendar.
std::optional<std::int64_t> parse_time_unit(std::string_view name, const std::string& calendar) {
  struct Unit {
    std::string_view name;
    std::int64_t length_ns;
  };
  static constexpr auto units = std::to_array<Unit>({{"nanosecond", 1},
                                                     {"ns", 1},
                                                     {"microsecond", 1000},
                                                     {"us", 1000},
                                                     {"millisecond", 1'000'000},
                                                     {"msec", 1'000'000},
                                                     {"ms", 1'000'000},
                                                     {"second", second_ns},
                                                     {"sec", second_ns},
                                                     {"s", second_ns},
                                                     {"minute", minute_ns},
                                                     {"min", minute_ns},
                                                     {"hour", hour_ns},
                                                     {"hr", hour_ns},
                                                     {"h", hour_ns},
                                                     {"day", day_ns},
                                                     {"d", day_ns},
                                                     {"week", 7 * day_ns},
                                                     {"common_year", 365 * day_ns}});
  if (name.size() > 2 && name.ends_with('s')) name.remove_suffix(1);
  if (name == "month" && calendar == "360_day") return 30 * day_ns;
  for (const Unit& unit : units) {
    if (unit.name == name) return unit.length_ns;
  }
  return {};
}

std::optional<TimeUnits> parse_time_units(const std::string& attribute, const std::string& calendar) {
  const std::string text = to_lower_case(attribute);
  const auto fields = parse_time_units_fields(text);
  if (!fields) return {};
  const auto unit_ns = parse_time_unit(fields->unit, calendar);
  const auto days = count_days(calendar, fields->date);
  if (!unit_ns || !days || fields->hour > 24 || fields->minute > 59 || fields->second > 59) return {};
  const std::int64_t time_ns =
      fields->hour * hour_ns + fields->minute * minute_ns + fields->second * second_ns + fields->nanosecond;
  const std::int64_t zone_ns = fields->zone_offset_minutes * minute_ns;
  return TimeUnits{*unit_ns, static_cast<__int128>(*days) * day_ns + time_ns - zone_ns};
}

/// The values of the attribute as trimmed text; empty if it is absent.
std::string format_attribute(const AttributeMap& attributes, const std::string& name) {
  const auto found = attributes.find(name);
  if (found == attributes.end()) return {};
  std::string text;
  const auto append_values = [&](const auto& values) {
    for (const auto& value : values) text += fmt::format("{} ", value);
  };
  std::visit(append_values, found->second.value.get_values());
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

std::string quote_units(const Units& units) { return units.text.empty() ? "not set" : "'" + units.text + "'"; }

}  // namespace

Units get_units(const AttributeMap& attributes) {
  return {format_attribute(attributes, "units"), format_attribute(attributes, "calendar")};
}

std::optional<TimeConversion> match_units(const Units& units, const Units& reference,
                                          const std::string& reference_path) {
  const std::string calendar = normalize_calendar(units.calendar);
  const std::string reference_calendar = normalize_calendar(reference.calendar);
  if (calendar != reference_calendar) {
    throw InputError(
        fmt::format("its calendar is {}, but that of {} is {}", calendar, reference_path, reference_calendar));
  }
  if (units.text == reference.text) return {};
  const auto source_units = parse_time_units(units.text, calendar);
  const auto target_units = parse_time_units(reference.text, calendar);
  if (!source_units || !target_units) {
    std::string message = fmt::format("its units are {}, but those of {} are {}", quote_units(units), reference_path,
                                      quote_units(reference));
    if (to_lower_case(units.text).contains(" since ")) {
      message += fmt::format(
          ", and converting them takes a unit of fixed length and a valid date in a CF calendar ({})", calendar);
    }
    throw InputError(message);
  }
  if (source_units->unit_ns == target_units->unit_ns && source_units->origin_ns == target_units->origin_ns) return {};
  // In the greatest common unit, integer times convert without rounding.
  const std::int64_t common_ns = std::gcd(source_units->unit_ns, target_units->unit_ns);
  const std::int64_t multiplier = source_units->unit_ns / common_ns;
  const std::int64_t divisor = target_units->unit_ns / common_ns;
  const __int128 shift_ns = source_units->origin_ns - target_units->origin_ns;
  const __int128 whole_shift = shift_ns / common_ns;
  const long double fractional_shift = static_cast<long double>(shift_ns % common_ns) / common_ns;
  return TimeConversion{.multiplier = static_cast<long double>(multiplier),
                        .shift = static_cast<long double>(whole_shift) + fractional_shift,
                        .divisor = static_cast<long double>(divisor)};
}

}  // namespace rekindle::hdf5
