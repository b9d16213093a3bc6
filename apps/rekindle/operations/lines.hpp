#pragma once

// RDD operations on lines. They are compiled here once, with full optimisation, for the commands and the shell.

#include <rekindle/rdd.hpp>

#include "operations/pattern.hpp"

namespace apps {

namespace rk = rekindle;
using Lines = rk::Rdd<std::string>;

/// The lines that match `pattern` if `keep_matches` is true, and otherwise those that do not.
Lines filter_lines(const Lines& lines, const Pattern& pattern, bool keep_matches, rk::CallSite site);
Lines split_words(const Lines& lines, rk::CallSite site);
/// `field_number` counts from 1, and lines with fewer fields are dropped. If `separator` is empty, any run of white
/// space separates fields.
Lines extract_field(const Lines& lines, std::int64_t field_number, const std::string& separator, rk::CallSite site);
Lines deduplicate_lines(const Lines& lines, rk::CallSite site);
Lines sort_lines(const Lines& lines, bool descending, rk::CallSite site = {});
Lines sample_lines(const Lines& lines, double fraction, std::uint64_t seed, rk::CallSite site);
/// Returns lines of "value<TAB>count".
Lines count_by_value(const Lines& lines, rk::CallSite site);
/// Returns rows of one cell: each line as a number or, if `are_counts`, its count. Other text becomes NaN. An integer
/// that a double cannot hold is an `InputError` unless `round_integers` is set.
rk::Rdd<rk::Row> parse_numbers(const Lines& lines, bool are_counts, bool round_integers, rk::CallSite site);

std::size_t count_lines(const Lines& lines, rk::CallSite site = {});
std::vector<std::string> take_lines(const Lines& lines, std::int64_t max_count, rk::CallSite site);
/// The greatest lines or, if `are_counts`, the most frequent values with ties in bytewise order.
std::vector<std::string> find_top_lines(const Lines& lines, std::int64_t max_count, bool are_counts, rk::CallSite site);
void save_lines(const Lines& lines, const std::string& directory, rk::CallSite site = {});

}  // namespace apps
