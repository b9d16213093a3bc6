#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <rekindle/error.hpp>

#include "io/edge_list/edge_names.hpp"
#include "io/edge_list/edge_patterns.hpp"
#include "io/edge_list/edge_plan.hpp"
#include "io/edge_list/edge_sample.hpp"
#include "io/text/cells.hpp"
#include "io/text/columns.hpp"

namespace rekindle::detail {
namespace {

/// A title or a header has no number, and unlike "ND,ND" does not repeat its first field.
bool is_heading_row(const EdgeSampleRow& row) {
  const auto is_value = [](std::string_view field) { return !field.empty() && table::parse_cell(field, '.'); };
  if (row.fields.empty() || row.fields[0].find_first_of("+-.#%0123456789") == 0) return false;
  const bool repeats_field = row.fields.size() > 1 && !row.fields[0].empty() && row.fields[0] == row.fields[1];
  return !repeats_field && std::ranges::none_of(row.fields, is_value);
}

class EdgeFormatDetector {
 public:
  EdgeFormatDetector(const InputFile& file, const EdgeListOptions& options)
      : options_(options), sample_(file, options.skip_lines) {}

  EdgeFormat detect_format() {
    format_ = {.preamble_lines = options_.skip_lines,
               .separator = sample_.get_separator(),
               .is_adjacency = options_.adjacency};
    find_header();
    if (edges_.empty()) return format_;
    read_comments();
    if (!options_.adjacency) {
      if (header_ == nullptr && !options_.header && !is_konect_ && !find_named_endpoints(names_)) check_first_line();
      find_row_labels();
      choose_columns();
      if (options_.columns.empty()) check_not_matrix();
      check_first_edge();
      if (options_.columns.empty()) check_columns();
    }
    format_.is_directed = options_.directed.value_or(format_.is_directed);
    return format_;
  }

 private:
  /// A header or comment may use another separator than the edges do.
  EdgeFields split_names(std::string_view text) const {
    const std::size_t found = text.find_first_of("\t;,|");
    const char other = found == std::string_view::npos ? ' ' : text[found];
    EdgeFields names;
    split_edge_fields(text, text.contains(format_.separator) ? format_.separator : other, names);
    return names;
  }

  /// pandas writes ",0,1" above an index and unnamed columns.
  static bool is_default_header_over_index(const EdgeSampleRow& row) {
    return row.fields.size() > 2 && row.fields[0].empty() && table::is_counter(std::span(row.fields).subspan(1));
  }

  void find_header() {
    const EdgeSampleRows rows = sample_.get_rows();
    if (rows.empty()) return;
    std::size_t heading_count = 1;
    if (options_.header != true) {
      heading_count = std::ranges::find_if_not(rows, is_heading_row) - rows.begin();
      if (!options_.header && heading_count < rows.size() && is_default_header_over_index(rows[heading_count])) {
        ++heading_count;
      }
    }
    edges_ = rows.subspan(heading_count);
    if (heading_count == 0) return;
    if (edges_.empty() && heading_count > 1) sample_.reject_row(rows[0], describe_invalid_edge(rows[0].text));
    const EdgeSampleRow& last = rows[heading_count - 1];
    format_.preamble_lines = last.line + 1;
    if (edges_.empty()) return;
    if (options_.header != false && split_names(last.text).size() > 1) {
      header_ = &last;
      names_ = split_names(last.text);
    }
    if (find_named_endpoints(names_)) return;
    // Without conventional names, the lines may be edges between vertices that are words.
    for (const EdgeSampleRow& row : rows.first(heading_count)) {
      if (&row == header_ || row.fields.size() != edges_.front().fields.size()) continue;
      sample_.reject_row(
          row, fmt::format("{}; if it is a title, use --skip-lines {}", describe_invalid_edge(row.text), row.line + 1));
    }
  }

  /// KONECT and SNAP declare undirected graphs and name the columns in comments above the edges.
  void read_comments() {
    for (const EdgeSampleRow& comment : sample_.get_comments()) {
      if (comment.line > edges_.front().line) break;
      const std::string_view first_word = comment.text.substr(0, comment.text.find_first_of(" \t,;|\""));
      const bool is_first = &comment == &sample_.get_comments().front();
      if (is_first && first_word == "sym") format_.is_directed = false;
      if (is_first && (first_word == "sym" || first_word == "asym")) is_konect_ = true;
      if (table::equals_ignoring_case(comment.text.substr(0, 16), "undirected graph")) {
        format_.is_directed = has_reverse_edge();
      }
      if (comment.line < options_.skip_lines) continue;
      if (is_first && first_word == "bip") {
        sample_.reject_row(comment,
                           "this declares a bipartite graph, whose two sides use the same ids for different vertices; "
                           "assign a distinct id to each vertex and remove this line");
      }
      if (first_word == "GMT" && !options_.adjacency && options_.columns.empty()) {
        sample_.reject_row(comment,
                           "networkx writes this comment above an adjacency list; use --adjacency, and --directed no "
                           "if the graph is undirected");
      }
      const EdgeFields names = split_names(comment.text);
      if (header_ != nullptr || names.size() > edges_.front().fields.size()) continue;
      if (find_named_endpoints(names) ||
          (names.size() == edges_.front().fields.size() && !find_named_endpoints(names_))) {
        names_ = names;
        names_comment_ = &comment;
      }
    }
  }

  /// Some of SNAP's undirected graphs list each edge in both directions already.
  bool has_reverse_edge() const {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const EdgeSampleRow& row : edges_) {
      if (row.fields.size() < 2 || row.fields[0] == row.fields[1]) continue;
      if (seen.contains({row.fields[1], row.fields[0]})) return true;
      seen.emplace(row.fields[0], row.fields[1]);
    }
    return false;
  }

  void check_first_line() const {
    const EdgeSampleRow& first = edges_.front();
    if (may_be_size_line(sample_, edges_)) {
      sample_.reject_row(first,
                         fmt::format("the line {} may be an edge or the numbers of vertices and edges; if it contains "
                                     "those numbers, use --skip-lines {}; if it is an edge, use --header no",
                                     table::quote_cell(first.text), first.line + 1));
    }
    if (may_be_default_header(sample_, edges_)) {
      const bool is_first_row = &first == &sample_.get_rows().front();
      sample_.reject_row(first, fmt::format("the line {} may be an edge or the header that pandas writes; if it is the "
                                            "header, use {}--header yes; if it is an edge, use --header no",
                                            table::quote_cell(first.text),
                                            is_first_row ? "" : fmt::format("--skip-lines {} ", first.line)));
    }
  }

  /// pandas leaves the name of a column of row labels empty. R omits it, and quotes the labels.
  void find_row_labels() {
    if (header_ == nullptr) return;
    if (names_.size() + 1 == edges_.front().fields.size()) {
      const auto is_number = [](const std::string& selector) {
        return !selector.empty() && table::is_digit(selector[0]);
      };
      const bool selects_by_number = !options_.columns.empty() && std::ranges::all_of(options_.columns, is_number);
      if (has_quoted_first_column(edges_) || !parse_vertex_id(edges_.front().fields[0])) {
        names_.insert(names_.begin(), "");
      } else if (!selects_by_number && has_unique_first_of_three_ids(edges_)) {
        reject_row_labels();
      }
    }
    format_.source_column = std::ranges::find_if_not(names_, &std::string_view::empty) - names_.begin();
    format_.target_column = format_.source_column + 1;
  }

  void choose_columns() {
    if (options_.columns.empty()) {
      const auto endpoints = find_named_endpoints(names_);
      if (!endpoints || *endpoints == ColumnPair(format_.source_column, format_.target_column)) return;
      sample_.reject_row(
          header_ != nullptr ? *header_ : *names_comment_,
          fmt::format("the source must be the first column and the target the second, unless they are "
                      "selected; to follow these names, use --columns {}; to ignore them, use --columns {}",
                      table::format_columns({endpoints->first, endpoints->second}), format_default_columns()));
    }
    const std::size_t width = std::max(names_.size(), edges_.front().fields.size());
    std::vector<std::string> names(names_.begin(), names_.end());
    if (!names.empty()) names.resize(width);
    try {
      const std::vector<std::size_t> columns = table::select_columns(options_.columns, names, width);
      if (columns.size() != 2) {
        throw InputError(
            fmt::format("--columns must select 2 columns, the source and the target, not {}", columns.size()));
      }
      format_.source_column = columns[0];
      format_.target_column = columns[1];
    } catch (const InputError& error) {
      throw InputError(sample_.get_file().path + ": " + error.what());
    }
  }

  void check_first_edge() const {
    const EdgeSampleRow& first = edges_.front();
    EdgeFields fields;
    if (parse_edge(first.text, format_, fields)) return;
    std::string advice;
    const auto is_edge = [&](const EdgeSampleRow& row) { return parse_edge(row.text, format_, fields).has_value(); };
    const bool may_be_heading = header_ == nullptr || std::ranges::none_of(first.fields, table::is_digits);
    if (may_be_heading && std::ranges::any_of(edges_, is_edge)) {
      advice = fmt::format("; if this line is not part of the graph, use --skip-lines {}", first.line + 1);
    }
    if (options_.columns.empty() && first.fields.size() > 2) {
      advice += "; if the ids are in other columns, select them with --columns";
    }
    sample_.reject_row(first, describe_invalid_edge(first.text) + advice);
  }

  std::string format_default_columns() const {
    return table::format_columns({format_.source_column, format_.target_column});
  }

  /// A matrix may have a column of labels and a header, whether or not they were recognised.
  void check_not_matrix() const {
    if (is_konect_ || find_named_endpoints(names_)) return;
    const auto is_matrix = [&](EdgeSampleRows rows) {
      return may_be_adjacency_matrix(sample_, rows, format_.source_column, names_) ||
             may_be_adjacency_matrix(sample_, rows, format_.source_column + 1, names_);
    };
    if (is_matrix(edges_) || (header_ == nullptr && is_matrix(edges_.subspan(1)))) reject_matrix();
  }

  /// Further columns are ignored only if nothing suggests that they contain vertices.
  void check_columns() {
    if (format_.source_column > 0 || is_konect_) return;
    const auto is_named = [&](const EdgeSampleRow& row) { return row.fields.size() <= names_.size(); };
    const bool names_further_columns = names_.size() > 2 && std::ranges::all_of(edges_, is_named);
    const bool has_endpoints = find_named_endpoints(names_).has_value();
    const bool has_names = header_ != nullptr && names_further_columns;
    if ((has_endpoints && names_further_columns) || (has_names && is_weight_name(names_[2]))) return;
    find_integer_count();
    if (may_be_regular_adjacency_list(edges_)) reject_row_labels();
    if (has_endpoints) return;
    if (has_names && is_edge_attribute_name(names_[0])) reject_row_labels();
    if ((!has_names || table::is_counter(names_)) && is_too_wide_for_edges(edges_)) reject_matrix();
    if (has_quoted_first_column(edges_) || may_have_index_column(sample_, edges_)) reject_row_labels();
  }

  void find_integer_count() {
    const EdgeSampleRow* first = nullptr;
    for (const EdgeSampleRow& row : edges_) {
      if (row.fields.size() < 2 || !has_only_integers(row.fields)) continue;
      if (first == nullptr) first = &row;
      if (row.fields.size() == first->fields.size()) continue;
      const auto has_other_count = [&](const EdgeSampleRow& other) { return other.fields.size() != row.fields.size(); };
      const bool is_first_alone = std::ranges::count_if(edges_, has_other_count) == 1 && first == &edges_.front();
      sample_.reject_row(
          row, describe_integer_count(row.fields.size(), first->fields.size()) +
                   (is_first_alone
                        ? fmt::format("; if line {0} is not part of the graph, use --skip-lines {0}", first->line + 1)
                        : ""));
    }
    if (first != nullptr) format_.integer_count = first->fields.size();
  }

  /// The end of an error message; empty if the rows cannot be an adjacency list.
  std::string_view suggest_adjacency_option() const {
    const bool has_other_header = header_ != nullptr && !may_be_regular_adjacency_list(edges_);
    if (has_other_header || has_quoted_first_column(edges_)) return {};
    return "; if each line contains a source and all its targets, use --adjacency";
  }

  [[noreturn]] void reject_matrix() const {
    sample_.reject_row(
        edges_.front(),
        fmt::format("rows of {} numbers may be a matrix, which must be saved in Matrix Market format; if "
                    "each line is an edge, use --columns {}{}",
                    edges_.back().fields.size() - format_.source_column, format_default_columns(),
                    suggest_adjacency_option()));
  }

  [[noreturn]] void reject_row_labels() const {
    sample_.reject_row(
        edges_.front(),
        fmt::format(
            "column 1 may contain the sources or row labels; if it contains labels, use --columns 2-3; if it contains "
            "the sources and column 2 the targets, use --columns 1-2{}",
            suggest_adjacency_option()));
  }

  const EdgeListOptions& options_;
  EdgeSample sample_;
  EdgeFormat format_;
  EdgeSampleRows edges_;
  const EdgeSampleRow* header_ = nullptr;
  const EdgeSampleRow* names_comment_ = nullptr;
  EdgeFields names_;        ///< from the header, or else from `names_comment_`
  bool is_konect_ = false;  ///< the first comment shows that every line is a source and a target
};

}  // namespace

EdgeFormat detect_edge_format(const InputFile& file, const EdgeListOptions& options) {
  if (options.adjacency && !options.columns.empty()) {
    throw InputError("--adjacency and --columns are mutually exclusive");
  }
  return EdgeFormatDetector(file, options).detect_format();
}

}  // namespace rekindle::detail
