#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "io/edge_list/edge_fields.hpp"

// Conventional column names of edge lists. They are compared word by word, so "source_id" and "FromNodeId" match.
namespace rekindle::detail {

using ColumnPair = std::pair<std::size_t, std::size_t>;

/// The columns of the source and the target, if both have a conventional name. The shortest names take precedence.
std::optional<ColumnPair> find_named_endpoints(const EdgeFields& names);

bool is_weight_name(std::string_view name);

/// Whether `name` denotes a property of an edge rather than a vertex, as "edge_id" and "timestamp" do.
bool is_edge_attribute_name(std::string_view name);

}  // namespace rekindle::detail
