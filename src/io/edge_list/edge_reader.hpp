#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <rekindle/edge.hpp>

#include "io/text/line_reader.hpp"

namespace rekindle::detail {

/// The format of one edge list file.
struct EdgeFormat {
  std::uint64_t preamble_lines = 0;  ///< to skip: titles, comments and the header
  char separator = ' ';              ///< a space matches any run of spaces and tabs
  std::size_t source_column = 0;
  std::size_t target_column = 1;
  std::size_t integer_count = 0;  ///< the number of fields in a line that has only integers; 0 for any
  bool is_directed = true;
  bool is_adjacency = false;
};

/// `format.preamble_lines` counts only the lines within `split`.
struct EdgeSplit {
  FileSplit split;
  EdgeFormat format;
};

/// Reads one partition of an edge list.
class EdgeReader {
 public:
  explicit EdgeReader(std::vector<EdgeSplit> splits) : splits_(std::move(splits)) {}

  /// The next edges, valid until the next call; empty at the end. Skips blank lines and comments (# or %). Any other
  /// line that is not an edge is an `InputError` with its position.
  std::span<const Edge> next();

 private:
  std::size_t parse_edge_lines(std::span<const Text> lines, std::size_t first_index);
  std::size_t parse_adjacency_lines(std::span<const Text> lines, std::size_t first_index);
  bool parse_general_line(std::string_view line, std::size_t index, Edge& edge);
  std::size_t add_reverse_edges(std::size_t edge_count);
  [[noreturn]] void reject_line(std::size_t index, const std::string& problem) const;

  std::vector<EdgeSplit> splits_;
  std::size_t next_split_ = 0;
  EdgeFormat format_;  ///< of the open split, with the remaining preamble lines
  std::optional<LineReader> lines_;
  std::vector<std::string_view> fields_;
  std::vector<Edge> edges_;
};

}  // namespace rekindle::detail
