#include "io/edge_list/edge_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <string>
#include <vector>

namespace rekindle::detail {
namespace {

using Words = std::span<const std::string_view>;

constexpr auto source_words = std::to_array<std::string_view>({"source", "src", "from"});
constexpr auto target_words = std::to_array<std::string_view>({"target", "tgt", "destination", "dest", "dst", "to"});
/// Suffixes that may follow a word without a boundary, as in "sourceid".
constexpr auto id_suffixes = std::to_array<std::string_view>({"", "id", "nid", "node", "nodeid"});
/// A name with more words is prose.
constexpr std::size_t max_name_words = 4;

/// In lower case. A word ends at punctuation, at a blank, and before a capital that follows a lower-case letter.
std::vector<std::string> split_words(std::string_view name) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char character : name) {
    if (std::isalnum(character)) {
      if (!std::isalnum(previous) || (std::islower(previous) && std::isupper(character))) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(character));
    }
    previous = character;
  }
  return words;
}

bool matches_any(std::string_view word, Words keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) {
    return word.starts_with(keyword) && std::ranges::contains(id_suffixes, word.substr(keyword.size()));
  });
}

/// The column with the fewest words among those that have one of `included` and none of `excluded`.
std::optional<std::size_t> find_column(const EdgeFields& names, Words included, Words excluded) {
  std::optional<std::size_t> found;
  std::size_t min_word_count = max_name_words + 1;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const std::vector<std::string> words = split_words(names[column]);
    const auto has_any = [&](Words keywords) {
      return std::ranges::any_of(words, [&](const std::string& word) { return matches_any(word, keywords); });
    };
    if (words.size() >= min_word_count || !has_any(included) || has_any(excluded)) continue;
    found = column;
    min_word_count = words.size();
  }
  return found;
}

bool consists_of(std::string_view name, Words keywords) {
  const std::vector<std::string> words = split_words(name);
  return !words.empty() &&
         std::ranges::all_of(words, [&](const std::string& word) { return matches_any(word, keywords); });
}

}  // namespace

std::optional<ColumnPair> find_named_endpoints(const EdgeFields& names) {
  const auto source = find_column(names, source_words, target_words);
  const auto target = find_column(names, target_words, source_words);
  if (!source || !target) return {};
  return ColumnPair(*source, *target);
}

bool is_weight_name(std::string_view name) {
  return consists_of(name, std::to_array<std::string_view>({"weight", "w"}));
}

bool is_edge_attribute_name(std::string_view name) {
  return name == "Unnamed: 0" ||
         consists_of(name, std::to_array<std::string_view>(
                               {"id", "index", "edge", "link", "number", "weight", "time", "timestamp"}));
}

}  // namespace rekindle::detail
