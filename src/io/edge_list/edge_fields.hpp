#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/edge_list/edge_reader.hpp"

// The syntax of one line of an edge list.
namespace rekindle::detail {

using EdgeFields = std::vector<std::string_view>;

/// In the order of preference. A space matches any run of spaces and tabs.
inline constexpr std::string_view edge_separators = "\t;,| ";

/// Whether `line` contains only separators.
bool is_blank_edge_line(std::string_view line);
/// The text after the leading '#' or '%', if `line` is a comment.
std::optional<std::string_view> get_edge_comment(std::string_view line);

/// Omits a trailing comment, and empty fields at the end.
void split_edge_fields(std::string_view line, char separator, EdgeFields& fields);

/// An integer, or a floating-point notation that shows that no digit was lost.
std::optional<std::uint64_t> parse_vertex_id(std::string_view field);

/// Splits `line` into `fields`. Empty unless the source and target columns contain ids.
std::optional<Edge> parse_edge(std::string_view line, const EdgeFormat& format, EdgeFields& fields);

bool has_only_integers(const EdgeFields& fields);

std::string describe_invalid_edge(std::string_view line);
std::string describe_integer_count(std::size_t count, std::size_t expected_count);

}  // namespace rekindle::detail
