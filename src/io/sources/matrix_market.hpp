#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <rekindle/table.hpp>

// A Matrix Market file as a graph or as a table. Both functions throw `InputError` unless `files` is that one file.
namespace rekindle::table {

/// The edge (row, column) for each non-zero entry of a square matrix, with the file's indices, which start at 1.
/// A `partition_count` of 0 selects the count by file size.
Rdd<Edge> read_matrix_market_edges(const Context& ctx, const std::vector<InputFile>& files, std::size_t partition_count,
                                   CallSite site);

/// Returns `Table::row_boundaries` for a table of this size.
using ComputeRowBoundaries = std::function<std::vector<std::uint64_t>(std::uint64_t row_count, std::size_t width)>;

/// Dense rows, in which absent entries are 0 and repeated entries are added. Leaves `Table::source` empty.
Table read_matrix_market_table(const Context& ctx, const std::vector<InputFile>& files, const TableOptions& options,
                               const ComputeRowBoundaries& compute_row_boundaries, CallSite site);

}  // namespace rekindle::table
