#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace rekindle {

/// The format of an edge list. Unset members are detected from the start of each file, and an ambiguous file is an
/// `InputError`. Error messages name each member as its command-line option: `--skip-lines` for `skip_lines`.
struct EdgeListOptions {
  /// The source and the target, by name or by number from 1. Empty for the first two columns after any row labels.
  std::vector<std::string> columns;
  std::optional<bool> header;  ///< whether the first line that is not a comment names the columns
  std::size_t skip_lines = 0;  ///< lines to ignore at the start of each file
  /// If false, each line yields an edge in each direction. If unset, true unless a comment declares the graph
  /// undirected.
  std::optional<bool> directed;
  bool adjacency = false;      ///< each line contains a source and all its targets
  std::size_t partitions = 0;  ///< if 0, `--partitions` or else the input size determines the count
};

}  // namespace rekindle
