#pragma once

#include <cstddef>

#include "io/edge_list/edge_sample.hpp"

// Heuristics that detect rows that parse as edges but may be something else.
namespace rekindle::detail {

/// Whether the first of `rows` is "0,1", the header that pandas writes by default, and nothing shows it to be an edge.
bool may_be_default_header(const EdgeSample& sample, EdgeSampleRows rows);

/// Whether the first of `rows` may contain the numbers of vertices and edges in the others.
bool may_be_size_line(const EdgeSample& sample, EdgeSampleRows rows);

/// Whether the first three columns contain ids, and the first has no value twice.
bool has_unique_first_of_three_ids(EdgeSampleRows rows);

/// Whether the first column is quoted and the second is not, as R writes row names.
bool has_quoted_first_column(EdgeSampleRows rows);

/// Whether the first column looks like a row index before the source and the target.
bool may_have_index_column(const EdgeSample& sample, EdgeSampleRows rows);

/// Whether the rows are also an adjacency list in which every vertex has the same number of targets, two or more.
bool may_be_regular_adjacency_list(EdgeSampleRows rows);

/// Whether the first row has more numbers than an edge with a weight and a time.
bool is_too_wide_for_edges(EdgeSampleRows rows);

/// Whether the columns from `first_column` on are square and look like an adjacency matrix. `names` may be empty.
bool may_be_adjacency_matrix(const EdgeSample& sample, EdgeSampleRows rows, std::size_t first_column,
                             const EdgeFields& names);

}  // namespace rekindle::detail
