#pragma once

#include <cstdint>
#include <rekindle/matrix_entry.hpp>
#include <rekindle/rdd.hpp>
#include <string>

namespace rekindle {

/// The header and the entries of a Matrix Market file.
struct SparseMatrix {
  std::int64_t rows = 0;                  ///< the number of rows
  std::int64_t columns = 0;               ///< the number of columns
  Symmetry symmetry = Symmetry::general;  ///< as the file declares it
  std::uint64_t max_entries = 0;          ///< an upper bound on the size of `entries`, at most twice that size
  /// In the file's order, with both triangles of a symmetric matrix. Entries with equal indices are kept, and
  /// the caller must sum them.
  Rdd<MatrixEntry> entries;
};

/// Reads a real, integer or pattern matrix in coordinate or array form, which may be compressed. Immediately runs a job
/// that checks that the file is complete. If `partitions` is 0, `--partitions` or else the file size sets the count.
SparseMatrix read_matrix_market(const Context& ctx, const std::string& path, std::size_t partitions = 0,
                                CallSite site = {});

/// For a `path` that `Context::edge_list` accepts. A Matrix Market file declares the vertices 1 to the returned count,
/// whether or not they have edges; an edge list declares none. Throws `InputError` if the count is implausibly large.
std::uint64_t read_declared_vertex_count(const std::string& path);

}  // namespace rekindle
