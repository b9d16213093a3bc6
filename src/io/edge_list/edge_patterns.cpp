#include "io/edge_list/edge_patterns.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "io/file_system/file_format.hpp"
#include "io/text/cells.hpp"

namespace rekindle::detail {
namespace {

/// A source, a target, a weight and a time.
constexpr std::size_t max_edge_fields = 4;
/// The number of rows or vertices required for a pattern not to be a coincidence.
constexpr std::size_t min_pattern_size = 10;

std::optional<std::uint64_t> get_field_id(const EdgeSampleRow& row, std::size_t column) {
  return column < row.fields.size() ? parse_vertex_id(row.fields[column]) : std::nullopt;
}

/// The distinct ids in the columns [begin, end).
std::set<std::uint64_t> collect_ids(EdgeSampleRows rows, std::size_t begin, std::size_t end) {
  std::set<std::uint64_t> ids;
  for (const EdgeSampleRow& row : rows) {
    for (std::size_t column = begin; column < std::min(end, row.fields.size()); ++column) {
      if (const auto id = get_field_id(row, column)) ids.insert(*id);
    }
  }
  return ids;
}

bool is_number(std::string_view field) { return table::parse_double(field, '.').has_value(); }

/// Whether the rows start a sorted graph that grows from a star around vertex 0, as trees and Barabasi-Albert graphs
/// do: vertices 1 to m have one earlier neighbour, and each later vertex has m. Vertex 1 has one only in the first row.
bool starts_grown_graph(const EdgeSample& sample, EdgeSampleRows rows) {
  if (get_field_id(rows[1], 0) != 0U || get_field_id(rows[1], 1) != 2U) return false;
  std::array<std::size_t, min_pattern_size> in_degrees{};
  bool is_ascending = true;
  sample.scan_rows(rows.front(), [&](const EdgeSampleRow& row) {
    const auto source = get_field_id(row, 0);
    const auto target = get_field_id(row, 1);
    is_ascending = source && source < target;
    if (is_ascending && *target < in_degrees.size()) ++in_degrees[*target];
    return is_ascending && *source < in_degrees.size();
  });
  const std::size_t degree = in_degrees.back();
  if (!is_ascending || degree == 0) return false;
  for (std::size_t id = 1; id < in_degrees.size(); ++id) {
    if (in_degrees[id] != (id <= degree ? 1 : degree)) return false;
  }
  return true;
}

/// Whether the text of the file, after any decompression, has at least `min_bytes`.
bool has_text_bytes(const EdgeSample& sample, std::uint64_t min_bytes) {
  if (is_splittable(sample.get_file())) return sample.get_file().size_bytes >= min_bytes;
  std::uint64_t byte_count = 0;
  sample.scan_rows(sample.get_rows().front(), [&](const EdgeSampleRow& row) {
    byte_count += row.text.size() + 1;
    return byte_count < min_bytes;
  });
  return byte_count >= min_bytes;
}

/// The ids in the first column, beyond the sample; empty if one repeats. Among random sources that happens early.
std::set<std::uint64_t> collect_unique_keys(const EdgeSample& sample, EdgeSampleRows rows) {
  constexpr std::size_t max_key_count = 1 << 18;
  std::set<std::uint64_t> keys;
  sample.scan_rows(rows.front(), [&](const EdgeSampleRow& row) {
    const auto id = get_field_id(row, 0);
    if (!id || !keys.insert(*id).second) keys.clear();
    return !keys.empty() && keys.size() < max_key_count;
  });
  return keys;
}

/// If the first column is unique, each vertex has one edge. That is plausible if the edges lead to a majority of the
/// same vertices, as in a cycle graph.
bool is_cycle_like(EdgeSampleRows rows) {
  const auto sources = collect_ids(rows, 0, 1);
  const auto is_self_loop = [](const EdgeSampleRow& row) { return row.fields[0] == row.fields[1]; };
  const auto is_source = [&](std::uint64_t id) { return sources.contains(id); };
  return !sources.contains(0) && std::ranges::none_of(rows, is_self_loop) &&
         std::ranges::count_if(collect_ids(rows, 1, 2), is_source) * 2 > std::ssize(rows);
}

}  // namespace

bool may_be_default_header(const EdgeSample& sample, EdgeSampleRows rows) {
  const EdgeFields& first = rows.front().fields;
  if (rows.size() < 2 || first.size() < 2 || !table::is_counter(first)) return false;

  // SNAP separates by blanks. Its files start with comments, or number the vertices in the order of their first use.
  const char separator = sample.get_separator();
  const bool follows_comment = !sample.get_comments().empty() && sample.get_comments().front().line < rows.front().line;
  if ((separator == ' ' || separator == '\t') && follows_comment) return false;
  const auto next_ids = collect_ids(rows.subspan(1, 1), 0, 2);
  const bool has_same_notation = rows[1].fields != first && table::is_digits(rows[1].fields[0]);
  if (separator == ' ' && has_same_notation && !next_ids.empty() && *next_ids.begin() <= 2) return false;
  if (starts_grown_graph(sample, rows)) return false;

  // The line may start a long run of sources 0, 1, 2, ... A count of all rows may be an index, and is no evidence.
  if (rows.size() < min_pattern_size) return true;
  std::size_t run_length = 0;
  while (run_length < rows.size() && rows[run_length].fields[0] == std::to_string(run_length)) ++run_length;
  return run_length < min_pattern_size || run_length == rows.size();
}

bool may_be_size_line(const EdgeSample& sample, EdgeSampleRows rows) {
  const EdgeFields& fields = rows.front().fields;
  const EdgeSampleRows edges = rows.subspan(1);
  if (edges.size() < 3 || fields.size() < 2 || fields.size() > 3 || !has_only_integers(fields)) return false;
  const std::uint64_t vertex_count = parse_vertex_id(fields.front()).value_or(0);
  const std::uint64_t edge_count = parse_vertex_id(fields.back()).value_or(0);
  // A line of three sizes starts with the numbers of rows and columns of the adjacency matrix.
  if (fields.size() == 3 && fields[0] != fields[1] && fields[1] != std::to_string(edges.size())) return false;
  const auto ids = collect_ids(edges, 0, 2);
  const bool bounds_ids = !ids.empty() && vertex_count >= *ids.rbegin();
  if (sample.is_whole_file()) return edge_count == edges.size() && (bounds_ids || vertex_count == ids.size());
  return bounds_ids && edge_count >= std::max<std::uint64_t>(edges.size(), vertex_count - 1) &&
         has_text_bytes(sample, edge_count);
}

bool has_unique_first_of_three_ids(EdgeSampleRows rows) {
  const auto has_three_ids = [](const EdgeSampleRow& row) {
    return get_field_id(row, 0) && get_field_id(row, 1) && get_field_id(row, 2) &&
           table::is_digits(row.fields[1]) == table::is_digits(row.fields[2]);
  };
  return rows.size() > 1 && std::ranges::all_of(rows, has_three_ids) && collect_ids(rows, 0, 1).size() == rows.size();
}

bool has_quoted_first_column(EdgeSampleRows rows) {
  return std::ranges::all_of(rows, [](const EdgeSampleRow& row) {
    return row.fields.size() > 2 && table::is_quoted_cell(row.text, row.fields[0]) &&
           !table::is_quoted_cell(row.text, row.fields[1]);
  });
}

bool may_have_index_column(const EdgeSample& sample, EdgeSampleRows rows) {
  if (!has_unique_first_of_three_ids(rows)) return false;
  const auto get_source = [](const EdgeSampleRow& row) { return get_field_id(row, 0); };
  if (rows.size() >= 3 && std::ranges::is_sorted(rows, {}, get_source)) return !is_cycle_like(rows);

  // The rows of a frame may have been sorted, shuffled or filtered.
  const auto keys = collect_unique_keys(sample, rows);
  if (keys.empty()) return false;
  if (*keys.rbegin() == keys.size() - 1) return true;
  // n random ids in a range r are distinct with probability exp(-n^2 / 2r), which is here below exp(-10).
  const bool is_unique_by_design = keys.size() * keys.size() / 20 > *keys.rbegin() - *keys.begin();
  return is_unique_by_design && !is_cycle_like(rows);
}

bool may_be_regular_adjacency_list(EdgeSampleRows rows) {
  const auto lists_distinct_vertices = [](const EdgeSampleRow& row) {
    return has_only_integers(row.fields) && collect_ids({&row, 1}, 0, row.fields.size()).size() == row.fields.size();
  };
  return has_unique_first_of_three_ids(rows) && std::ranges::all_of(rows, lists_distinct_vertices) &&
         collect_ids(rows, 0, rows.front().fields.size()).size() == rows.size();
}

bool is_too_wide_for_edges(EdgeSampleRows rows) {
  return rows.front().fields.size() > max_edge_fields && std::ranges::all_of(rows.front().fields, is_number);
}

bool may_be_adjacency_matrix(const EdgeSample& sample, EdgeSampleRows rows, std::size_t first_column,
                             const EdgeFields& names) {
  if (rows.empty() || rows.front().fields.size() <= first_column) return false;
  const auto values = std::span(rows.front().fields).subspan(first_column);
  const bool is_square = sample.is_whole_file() ? rows.size() == values.size() : rows.size() <= values.size();
  if (!is_square || !std::ranges::all_of(values, is_number)) return false;
  if (values.size() > max_edge_fields) return true;

  const auto is_true_for_all_rows = [&](auto predicate) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (!predicate(row)) return false;
    }
    return true;
  };
  const auto has_zero_on_diagonal = [&](std::size_t row) { return get_field_id(rows[row], first_column + row) == 0U; };
  // Two unlabelled rows of two ids are more likely two edges.
  if (values.size() < 3) {
    return values.size() == 2 && !names.empty() && names[0].empty() && is_true_for_all_rows(has_zero_on_diagonal);
  }
  const auto has_name_as_label = [&](std::size_t row) {
    return first_column == 1 && row + 1 < names.size() && names[row + 1] == rows[row].fields[0];
  };
  const auto ids = collect_ids(rows, first_column, first_column + values.size());
  return is_true_for_all_rows(has_zero_on_diagonal) || is_true_for_all_rows(has_name_as_label) ||
         (!ids.empty() && *ids.rbegin() <= 1);
}

}  // namespace rekindle::detail
