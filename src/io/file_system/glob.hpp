#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace rekindle::detail {

/// Splits `list` at the commas outside braces and brackets.
std::vector<std::string> split_at_commas(std::string_view list);

/// True if `path` has a wildcard, a brace or a leading tilde.
bool is_glob(std::string_view path);

/// Expands braces, a leading tilde and wildcards as Bash does by default. As there, a brace alternative without
/// wildcards is returned even if no such file exists. Throws `InputError` if a directory cannot be listed.
std::set<std::string> expand_glob(const std::string& pattern);

}  // namespace rekindle::detail
