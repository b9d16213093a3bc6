#include "operations/text.hpp"

namespace apps {

rk::Rdd<WordCount> count_words(const Lines& lines) {
  const auto split = [](rk::Text line, rk::Emit<WordCount>& emit) {
    rk::for_each_word(line, [&](rk::Text word) { emit(word, 1); });
  };
  return merge_word_counts(lines.flat_map<WordCount>(split));
}

rk::Rdd<WordCount> merge_word_counts(const rk::Rdd<WordCount>& counts, rk::CallSite site) {
  return counts.reduce_by_key(std::plus<>(), {}, site);
}

void save_word_counts(const rk::Rdd<WordCount>& counts, const std::string& directory) {
  counts.sort_by_key().save_as_text_file(directory);
}

std::uint64_t count_distinct_words(const rk::Rdd<WordCount>& counts) { return counts.count(); }

std::uint64_t sum_word_counts(const rk::Rdd<WordCount>& counts) {
  const auto add = [](std::uint64_t total, const auto& entry) { return total + entry.second; };
  return counts.aggregate(std::uint64_t{0}, add, std::plus<>());
}

std::vector<WordCount> find_top_words(const rk::Rdd<WordCount>& counts, std::int64_t max_count) {
  const auto make_sort_key = [](const auto& entry) { return std::pair(~entry.second, entry.first); };
  std::vector<WordCount> top;
  for (const auto& [complement, word] : counts.map(make_sort_key).take_ordered(max_count)) {
    top.emplace_back(word, ~complement);
  }
  return top;
}

Lines grep_lines(const Lines& lines, const std::vector<std::string>& patterns, rk::CallSite site) {
  Lines matches = lines;
  for (const std::string& text : patterns) {
    matches = filter_lines(matches, Pattern(text, Pattern::Syntax::regex), true, site);
  }
  return matches;
}

void save_sorted_lines(const Lines& lines, const std::string& directory) {
  save_lines(sort_lines(lines, false), directory);
}

std::uint64_t save_and_count_sorted_lines(const rk::Context& ctx, const Lines& lines, const std::string& directory) {
  const auto line_count = ctx.accumulator<std::uint64_t>();
  const auto count_line = [](rk::Text line, const auto& counter) {
    counter += 1;
    return line;
  };
  save_sorted_lines(lines.map(count_line, line_count), directory);
  return line_count.value();
}

}  // namespace apps
