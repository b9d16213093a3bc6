#include "io/hdf5/dimensions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <rekindle/error.hpp>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>

#include "io/hdf5/conventions.hpp"
#include "io/hdf5/list_format.hpp"
#include "io/hdf5/units.hpp"
#include "io/hdf5/variable.hpp"

namespace rekindle::hdf5 {
namespace {

std::string format_dimensions(const std::vector<Dimension>& dimensions) {
  std::vector<std::string> items;
  items.reserve(dimensions.size());
  for (const Dimension& dimension : dimensions) {
    items.push_back(fmt::format("{} = {}", dimension.name.empty() ? "unnamed" : dimension.name, dimension.length));
  }
  return fmt::format("({})", join_strings(items));
}

bool have_same_dimensions(const std::vector<Dimension>& left, const std::vector<Dimension>& right) {
  if (left.size() != right.size()) return false;
  for (std::size_t axis = 0; axis < left.size(); ++axis) {
    const bool are_named = !left[axis].name.empty() && !right[axis].name.empty();
    if (are_named && left[axis].name != right[axis].name) return false;
    if (axis > 0 && left[axis].length != right[axis].length) return false;
  }
  return true;
}

/// A coordinate in a form that compares across types. `long double` holds every 64-bit integer exactly.
struct CoordinateValues {
  std::vector<std::string> texts;
  std::vector<long double> numbers;
  bool is_exact = true;
  bool is_single = false;  ///< stored in single precision

  std::size_t get_size() const { return texts.size() + numbers.size(); }
  std::string format_value(std::size_t index) const {
    if (!texts.empty()) return "'" + texts[index] + "'";
    return is_exact ? fmt::format("{:.0f}", numbers[index]) : fmt::format("{}", static_cast<double>(numbers[index]));
  }
};

Decoding read_coordinate_packing(const Coordinate& coordinate) {
  AttributeMap attributes = coordinate.attributes;
  std::erase_if(attributes,
                [](const auto& item) { return item.first != "scale_factor" && item.first != "add_offset"; });
  return read_conventions(attributes, coordinate.type, DefaultFill::never).decoding.value_or(Decoding{});
}

CoordinateValues decode_coordinate(const Coordinate& coordinate, const std::optional<TimeConversion>& time) {
  CoordinateValues result;
  const auto copy_values = [&]<class T>(const std::vector<T>& values) {
    if constexpr (std::is_arithmetic_v<T>) {
      result.numbers.assign(values.begin(), values.end());
    } else {
      result.texts = values;
    }
  };
  std::visit(copy_values, coordinate.values);
  // Fortran pads strings with spaces.
  for (std::string& text : result.texts) text.erase(text.find_last_not_of(' ') + 1);
  if (result.numbers.empty()) return result;
  const Decoding packing = read_coordinate_packing(coordinate);
  result.is_exact = coordinate.type.kind != Kind::floating && !packing.packed && !time;
  result.is_single = coordinate.type.kind == Kind::floating && coordinate.type.bytes == 4;
  for (long double& number : result.numbers) {
    number = number * packing.scale + packing.offset;
    if (time) number = (number * time->multiplier + time->shift) / time->divisor;
  }
  return result;
}

/// Single-precision rounding or 1% of the smallest grid spacing, whichever is less.
long double compute_coordinate_tolerance(std::vector<long double> numbers) {
  std::erase_if(numbers, [](long double number) { return !std::isfinite(number); });
  if (numbers.empty()) return 0;
  std::ranges::sort(numbers);
  long double tolerance = 1e-6L * std::max(-numbers.front(), numbers.back());
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    if (numbers[i] > numbers[i - 1]) tolerance = std::min(tolerance, 0.01L * (numbers[i] - numbers[i - 1]));
  }
  return tolerance;
}

/// The first index at which two coordinates of one size differ; that size if there is none.
std::size_t find_coordinate_mismatch(const CoordinateValues& actual, const CoordinateValues& expected) {
  if (actual.texts.size() != expected.texts.size()) return 0;
  if (!actual.texts.empty()) return std::ranges::mismatch(actual.texts, expected.texts).in1 - actual.texts.begin();
  const bool is_exact = (actual.is_exact && expected.is_exact) || actual.numbers == expected.numbers;
  const long double tolerance = is_exact ? 0 : compute_coordinate_tolerance(expected.numbers);
  const auto are_equal = [&](long double left, long double right) {
    if (left == right || (std::isnan(left) && std::isnan(right))) return true;
    // On an irregular grid, the rounding of a large value may exceed the tolerance that the smallest spacing sets.
    const bool is_rounded = (actual.is_single && left == static_cast<float>(right)) ||
                            (expected.is_single && right == static_cast<float>(left));
    return is_rounded || std::abs(left - right) <= tolerance;
  };
  return std::ranges::mismatch(actual.numbers, expected.numbers, are_equal).in1 - actual.numbers.begin();
}

void check_same_coordinate(const Coordinate& coordinate, const Coordinate& reference,
                           const std::string& reference_path) {
  const auto [actual, expected] = run_with_subject("coordinate " + coordinate.name, [&] {
    const auto time = match_units(get_units(coordinate.attributes), get_units(reference.attributes), reference_path);
    return std::pair(decode_coordinate(coordinate, time), decode_coordinate(reference, std::nullopt));
  });
  if (actual.get_size() != expected.get_size()) {
    throw InputError(fmt::format("its coordinate {} has {} values, but that of {} has {}", coordinate.name,
                                 actual.get_size(), reference_path, expected.get_size()));
  }
  const std::size_t index = find_coordinate_mismatch(actual, expected);
  if (index == actual.get_size()) return;
  throw InputError(fmt::format("its coordinate {}[{}] is {}, but that of {} is {}", coordinate.name, index,
                               actual.format_value(index), reference_path, expected.format_value(index)));
}

}  // namespace

void DimensionChecker::check_dimensions(const std::string& path, const std::vector<Dimension>& dimensions) {
  if (dimensions.empty()) return;
  if (reference_.empty()) {
    reference_path_ = path;
    reference_ = dimensions;
    reference_coordinates_.resize(dimensions.size());
  }
  if (!have_same_dimensions(dimensions, reference_)) {
    throw InputError(
        fmt::format("its dimensions are {}, but those of {} are {}; only the length of the first may differ",
                    format_dimensions(dimensions), reference_path_, format_dimensions(reference_)));
  }
  const auto count_names = [](const std::vector<Dimension>& axes) {
    return std::ranges::count_if(axes, [](const Dimension& dimension) { return !dimension.name.empty(); });
  };
  if (count_names(dimensions) > count_names(reference_)) {
    reference_path_ = path;
    reference_ = dimensions;
  }
  for (std::size_t axis = 1; axis < dimensions.size(); ++axis)
    check_coordinates(path, dimensions[axis].coordinates, axis);
}

void DimensionChecker::check_coordinates(const std::string& path, const std::vector<Coordinate>& coordinates,
                                         std::size_t axis) {
  std::vector<ReferenceCoordinate>& references = reference_coordinates_[axis];
  // An axis's only coordinate need not have the same name in each file.
  const bool is_only_coordinate = coordinates.size() == 1 && references.size() == 1;
  const std::size_t earlier_count = references.size();
  for (const Coordinate& coordinate : coordinates) {
    const auto earlier = std::span(references).first(earlier_count);
    const auto found = std::ranges::find_if(earlier, [&](const ReferenceCoordinate& reference) {
      return is_only_coordinate || reference.coordinate.name == coordinate.name;
    });
    if (found == earlier.end()) {
      references.push_back({path, coordinate});
    } else {
      check_same_coordinate(coordinate, found->coordinate, found->path);
    }
  }
}

}  // namespace rekindle::hdf5
