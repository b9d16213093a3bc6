#pragma once

#include <gtest/gtest.h>

#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

using Int = std::int64_t;
using Ints = rk::Rdd<Int>;
using Pair = std::pair<Int, Int>;
using Pairs = rk::Rdd<Pair>;
using Named = std::pair<std::string, Int>;
using Words = rk::Rdd<std::string>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// All tests run inside one driver function.
rk::Context& ctx();

Ints ints(const std::vector<Int>& records, Int partitions);
rk::Rdd<double> doubles(const std::vector<double>& records, Int partitions);
Words words(const std::vector<std::string>& records, Int partitions);
Pairs pairs(const std::vector<Pair>& records, Int partitions);
rk::Rdd<Named> named(const std::vector<Named>& records, Int partitions);
/// From 0 up to `end`.
Ints count_to(Int end, Int partitions);
/// (i % keys, i) for each i.
Pairs modulo_keys(const Ints& numbers, Int keys);
/// The same records, adding 1 to `evaluations` for each.
Ints counted(const Ints& numbers, const rk::Accumulator<Int>& evaluations);

/// Whether `work` throws an `rk::Error` whose message contains `expected_text`.
testing::AssertionResult fails(const std::function<void()>& work, std::string_view expected_text);
#define EXPECT_FAILS(statement, expected_text) EXPECT_TRUE(fails([&] { statement; }, expected_text))

std::string show_number(double number);
std::string show_list(const std::vector<std::string>& items, char open, char close);

/// As "[(a,1),(b,none)]".
template <class T>
std::string show(const T& value) {
  std::vector<std::string> items;
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string(std::string_view(value));
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return show_number(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? show(*value) : "none";
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : value) items.push_back(show(item));
    return show_list(items, '[', ']');
  } else {
    std::apply([&](const auto&... parts) { (items.push_back(show(parts)), ...); }, value);
    return show_list(items, '(', ')');
  }
}

template <class T>
std::string show(const rk::Rdd<T>& rdd) {
  return show(rdd.collect());
}

/// For records in no promised order.
template <class T>
std::string show_sorted(const rk::Rdd<T>& rdd) {
  std::vector<std::string> items;
  for (const T& record : rdd.collect()) items.push_back(show(record));
  std::ranges::sort(items);
  return show_list(items, '[', ']');
}

/// As "[1,2][][3]".
template <class T>
std::string show_partitions(const rk::Rdd<T>& rdd) {
  std::string text;
  for (const auto& partition : rdd.glom().collect()) text += show(partition);
  return text;
}
