#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rekindle::hdf5 {

struct CalendarDate {
  int year = 0;
  int month = 1;
  int day = 1;

  auto operator<=>(const CalendarDate&) const = default;
};

/// The fields of a `units` attribute such as "hours since 1970-01-01 06:30:00.5 -06:00". Ranges are not validated.
struct TimeUnitsFields {
  std::string_view unit;
  CalendarDate date;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::int64_t nanosecond = 0;
  int zone_offset_minutes = 0;
};

/// Parses lower-case `text` of the following form, in which a space stands for one or more; nothing if it has another.
///   UNIT since YYYY[-MM[-DD]][(t| )hh[:mm[:ss[.fraction]]][(+|-| )hh[[:]mm]]][z|utc|gmt]
std::optional<TimeUnitsFields> parse_time_units_fields(std::string_view text);

}  // namespace rekindle::hdf5
