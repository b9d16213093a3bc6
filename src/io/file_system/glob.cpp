#include "io/file_system/glob.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <clocale>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>

#include "common/posix.hpp"

namespace rekindle::detail {
namespace {

constexpr std::size_t max_brace_alternatives = 1'000'000;

void check_alternative_count(std::uint64_t count) {
  if (count <= max_brace_alternatives) return;
  throw InputError(fmt::format("the braces in the input path expand to more than {} names", max_brace_alternatives));
}

/// The alternatives of the text between a pair of braces: a list such as "a,b" or a sequence such as "01..12".
std::vector<std::string> list_alternatives(std::string_view body) {
  std::vector<std::string> alternatives = split_at_commas(body);
  const std::size_t dots = body.find("..");
  if (alternatives.size() > 1 || dots == body.npos) return alternatives;
  const std::string_view first_text = body.substr(0, dots);
  const std::string_view last_text = body.substr(dots + 2);
  const auto first = parse_number<std::uint32_t>(first_text);
  const auto last = parse_number<std::uint32_t>(last_text);
  if (!first || !last) return alternatives;

  const auto is_padded = [](std::string_view text) { return text.size() > 1 && text.starts_with('0'); };
  const bool has_padding = is_padded(first_text) || is_padded(last_text);
  const std::size_t width = has_padding ? std::max(first_text.size(), last_text.size()) : 1;
  const auto [min_number, max_number] = std::minmax(*first, *last);
  check_alternative_count(max_number - min_number);
  alternatives.clear();
  for (std::uint64_t number = min_number; number <= max_number; ++number) {
    alternatives.push_back(fmt::format("{:0{}}", number, width));
  }
  return alternatives;
}

/// The offset of the brace that closes the one at `open_offset`, or `npos`.
std::size_t find_closing_brace(std::string_view pattern, std::size_t open_offset) {
  int depth = 0;
  for (std::size_t offset = open_offset; offset < pattern.size(); offset += 1 + (pattern[offset] == '\\')) {
    depth += (pattern[offset] == '{') - (pattern[offset] == '}');
    if (depth == 0) return offset;
  }
  return pattern.npos;
}

void expand_braces(const std::string& pattern, std::vector<std::string>& patterns) {
  for (std::size_t begin = 0; begin < pattern.size(); begin += 1 + (pattern[begin] == '\\')) {
    const std::size_t end = pattern[begin] == '{' ? find_closing_brace(pattern, begin) : pattern.npos;
    if (end == pattern.npos) continue;
    const std::string body = pattern.substr(begin + 1, end - begin - 1);
    const std::vector<std::string> alternatives = list_alternatives(body);
    if (alternatives.front() == body) continue;
    for (const std::string& alternative : alternatives) {
      expand_braces(pattern.substr(0, begin) + alternative + pattern.substr(end + 1), patterns);
    }
    return;
  }
  patterns.push_back(pattern);
  check_alternative_count(patterns.size());
}

bool has_wildcard(std::string_view path) { return path.find_first_of("*?[") != path.npos; }

void add_matches(const std::string& pattern, std::set<std::string>& paths) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&matches, ::globfree);
  // An unreadable directory must not silently shrink the input.
  const auto is_fatal = [](const char*, int code) { return int{code != ENOENT && code != ENOTDIR}; };
  // In the default locale, "?" and a bracket expression would match one byte instead of one character.
  static const locale_t utf8_locale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous_locale = ::uselocale(utf8_locale);
  const int flags = GLOB_TILDE | GLOB_NOSORT | (has_wildcard(pattern) ? 0 : GLOB_NOCHECK);
  const int status = ::glob(pattern.c_str(), flags, is_fatal, &matches);
  ::uselocale(previous_locale);
  if (status != 0 && status != GLOB_NOMATCH) throw InputError(format_system_error("list", pattern));
  for (const std::string_view path : std::span(matches.gl_pathv, matches.gl_pathc)) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (name != "." && name != "..") paths.emplace(path);
  }
}

}  // namespace

std::vector<std::string> split_at_commas(std::string_view list) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : list) {
    depth += (c == '{' || c == '[') - (depth > 0 && (c == '}' || c == ']'));
    if (c == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

bool is_glob(std::string_view path) { return has_wildcard(path) || path.contains('{') || path.starts_with('~'); }

std::set<std::string> expand_glob(const std::string& pattern) {
  std::vector<std::string> patterns;
  expand_braces(pattern, patterns);
  std::set<std::string> paths;
  for (const std::string& alternative : patterns) add_matches(alternative, paths);
  return paths;
}

}  // namespace rekindle::detail
