#pragma once

// The RDD operations of `wordcount`, `grep` and `sort`.

#include "operations/lines.hpp"

namespace apps {

using WordCount = std::pair<std::string, std::uint64_t>;

/// Words are separated by ASCII white space.
rk::Rdd<WordCount> count_words(const Lines& lines);
/// Sums the counts of each word.
rk::Rdd<WordCount> merge_word_counts(const rk::Rdd<WordCount>& counts, rk::CallSite site = {});
/// Writes lines of "word<TAB>count", sorted bytewise.
void save_word_counts(const rk::Rdd<WordCount>& counts, const std::string& directory);

std::uint64_t count_distinct_words(const rk::Rdd<WordCount>& counts);
std::uint64_t sum_word_counts(const rk::Rdd<WordCount>& counts);
/// At most `max_count` words in descending order of frequency, with ties in bytewise order.
std::vector<WordCount> find_top_words(const rk::Rdd<WordCount>& counts, std::int64_t max_count);

/// The lines that match all RE2 `patterns`. Throws `InputError` for a malformed pattern.
Lines grep_lines(const Lines& lines, const std::vector<std::string>& patterns, rk::CallSite site = {});

/// Writes `lines` in bytewise order.
void save_sorted_lines(const Lines& lines, const std::string& directory);
/// As `save_sorted_lines`, and returns the line count without a further pass.
std::uint64_t save_and_count_sorted_lines(const rk::Context& ctx, const Lines& lines, const std::string& directory);

}  // namespace apps
