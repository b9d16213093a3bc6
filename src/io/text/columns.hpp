#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rekindle::table {

bool equals_ignoring_case(std::string_view left, std::string_view right);

/// As `fmt::join`, whose formatter would add 16 KB of code to each translation unit that reports such a list.
std::string join_strings(std::span<const std::string_view> items, std::string_view separator);

/// The 0-based indices of the columns that `selectors` name: numbers from 1, ranges such as "2-5", and names.
/// `names` is empty or has `width` entries. Throws `InputError` for an unknown, ambiguous or repeated selector.
std::vector<std::size_t> select_columns(const std::vector<std::string>& selectors,
                                        const std::vector<std::string>& names, std::size_t width);

/// Formats 0-based `columns` as a value of `--columns`, such as "1-4,6".
std::string format_columns(const std::vector<std::size_t>& columns);

}  // namespace rekindle::table
