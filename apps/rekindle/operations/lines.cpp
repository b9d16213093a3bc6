#include "operations/lines.hpp"

#include <rekindle/parse_number.hpp>
#include <rekindle/rounded_integer.hpp>

#include "operations/text.hpp"

// The empty braces are the defaults of the bound-argument parameters, which precede the call site.

namespace apps {
namespace {

rk::Rdd<WordCount> count_occurrences(const Lines& lines, rk::CallSite site) {
  const auto pair_with_one = [](rk::Text line) { return std::pair(line, std::uint64_t{1}); };
  return merge_word_counts(lines.map(pair_with_one, {}, {}, {}, {}, {}, site), site);
}

std::string_view get_count_field(std::string_view line) { return line.substr(line.rfind('\t') + 1); }

double parse_line_as_number(std::string_view text, bool round_integers) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto value = rk::parse_number<double>(text);
  if (!value) return std::numeric_limits<double>::quiet_NaN();
  if (!round_integers && rk::is_rounded_integer(text, *value)) {
    throw rk::InputError("a double cannot hold the integer " + std::string(text) +
                         "; 'numbers --round-integers' reads it as the nearest double");
  }
  return *value;
}

}  // namespace

Lines filter_lines(const Lines& lines, const Pattern& pattern, bool keep_matches, rk::CallSite site) {
  const auto is_kept = [keep_matches](rk::Text line, const Pattern& bound) {
    return bound.is_found_in(line) == keep_matches;
  };
  return lines.filter(is_kept, pattern, {}, {}, {}, {}, site);
}

Lines split_words(const Lines& lines, rk::CallSite site) {
  const auto split = [](rk::Text line, rk::Emit<std::string>& emit) { rk::for_each_word(line, emit); };
  return lines.flat_map<std::string>(split, {}, {}, {}, {}, {}, site);
}

Lines extract_field(const Lines& lines, std::int64_t field_number, const std::string& separator, rk::CallSite site) {
  const auto emit_field = [field_number](std::string_view line, rk::Emit<std::string>& emit,
                                         const std::string& delimiter) {
    std::int64_t remaining = field_number;
    if (delimiter.empty()) {
      rk::for_each_word(line, [&](rk::Text word) {
        if (--remaining == 0) emit(word);
      });
      return;
    }
    while (--remaining > 0) {
      const std::size_t position = rk::find(line, delimiter);
      if (position == line.npos) return;
      line.remove_prefix(position + delimiter.size());
    }
    emit(rk::Text(line.substr(0, rk::find(line, delimiter))));
  };
  return lines.flat_map<std::string>(emit_field, separator, {}, {}, {}, {}, site);
}

Lines deduplicate_lines(const Lines& lines, rk::CallSite site) { return count_occurrences(lines, site).keys(site); }

Lines sort_lines(const Lines& lines, bool descending, rk::CallSite site) { return lines.sort(!descending, {}, site); }

Lines sample_lines(const Lines& lines, double fraction, std::uint64_t seed, rk::CallSite site) {
  return lines.sample(false, fraction, seed, site);
}

std::size_t count_lines(const Lines& lines, rk::CallSite site) { return lines.count(site); }

std::vector<std::string> take_lines(const Lines& lines, std::int64_t max_count, rk::CallSite site) {
  return lines.take(max_count, site);
}

void save_lines(const Lines& lines, const std::string& directory, rk::CallSite site) {
  lines.save_as_text_file(directory, site);
}

Lines count_by_value(const Lines& lines, rk::CallSite site) {
  const auto format_count = [](const auto& count) { return count.first + '\t' + std::to_string(count.second); };
  return count_occurrences(lines, site).map(format_count, {}, {}, {}, {}, {}, site);
}

std::vector<std::string> find_top_lines(const Lines& lines, std::int64_t max_count, bool are_counts,
                                        rk::CallSite site) {
  const auto precedes = [are_counts](std::string_view left, std::string_view right) {
    if (!are_counts) return left > right;
    const std::string_view left_count = get_count_field(left);
    const std::string_view right_count = get_count_field(right);
    if (left_count != right_count)
      return std::pair(left_count.size(), left_count) > std::pair(right_count.size(), right_count);
    return left.substr(0, left.size() - left_count.size() - 1) < right.substr(0, right.size() - left_count.size() - 1);
  };
  return lines.take_ordered(max_count, precedes, site);
}

rk::Rdd<rk::Row> parse_numbers(const Lines& lines, bool are_counts, bool round_integers, rk::CallSite site) {
  const auto emit_number = [are_counts, round_integers](std::string_view line, rk::Emit<rk::Row>& emit) {
    const double value = parse_line_as_number(are_counts ? get_count_field(line) : line, round_integers);
    emit(rk::RowView(&value, 1));
  };
  return lines.flat_map<rk::Row>(emit_number, {}, {}, {}, {}, {}, site);
}

}  // namespace apps
