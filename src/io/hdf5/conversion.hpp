#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/layout.hpp"

namespace rekindle::hdf5 {

/// Which stored numbers are missing, and how the others are unpacked. `long double` holds every 64-bit integer exactly.
struct Decoding {
  std::vector<long double> missing;
  long double valid_min = -std::numeric_limits<long double>::infinity();
  long double valid_max = std::numeric_limits<long double>::infinity();
  bool range_is_unpacked = false;
  bool packed = false;
  bool single_precision = false;
  double scale = 1;
  double offset = 0;
};

/// Converts a time to `(time * multiplier + shift) / divisor`.
struct TimeConversion {
  long double multiplier = 1;
  long double shift = 0;
  long double divisor = 1;
};

/// Maps `count` adjacent scalars at an offset in a source unit to an offset in a target unit.
struct ScalarMapping {
  Scalar from;
  Scalar to;
  std::size_t from_offset = 0;
  std::size_t to_offset = 0;
  std::size_t count = 1;
};

/// Converts units (elements or rows) from one layout to another. Does not call the library, so it needs no lock.
struct Conversion {
  std::size_t from_bytes = 0;
  std::size_t to_bytes = 0;
  std::vector<ScalarMapping> mappings;
  std::optional<Decoding> decoding;    ///< applies to floating-point targets
  std::optional<TimeConversion> time;  ///< applies to the numbers that `decoding` does not mark as missing
  bool round_integers = false;         ///< as in `Hdf5Options`

  /// Appends a mapping, or extends the last one.
  void add(const ScalarMapping& mapping);
  bool is_identity() const;
  /// Throws `InputError` for a value that the target cannot hold. Text views point into the source.
  void apply(const std::byte* from, std::byte* to, std::size_t units) const;
};

/// Writes `value` as a number of `type`. Throws `InputError` if that is an integer type that cannot hold it.
void store_number(long double value, Scalar type, std::byte* target);

/// The message for an integer that would be rounded when it is read as a floating-point number of `target_bytes`.
std::string describe_inexact_integer(long double value, std::size_t target_bytes);

}  // namespace rekindle::hdf5
