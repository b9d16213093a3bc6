#pragma once

#include <optional>
#include <string>

#include "io/hdf5/conversion.hpp"
#include "io/hdf5/metadata.hpp"

namespace rekindle::hdf5 {

/// The `units` and `calendar` attributes of a variable; empty if absent.
struct Units {
  std::string text;
  std::string calendar;
};

[[gnu::cold]] Units get_units(const AttributeMap& attributes);

/// The conversion of values in `units` to `reference`, the units of the file at `reference_path`; nothing if they are
/// the same. Throws `InputError` unless they are the same or are times in one CF calendar.
[[gnu::cold]] std::optional<TimeConversion> match_units(const Units& units, const Units& reference,
                                                        const std::string& reference_path);

}  // namespace rekindle::hdf5
