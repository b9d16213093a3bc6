#include "io/edge_list/edge_sample.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <rekindle/error.hpp>

#include "io/text/line_scanner.hpp"

namespace rekindle::detail {
namespace {

constexpr std::size_t max_edge_sample_rows = 1000;
constexpr std::size_t max_edge_sample_bytes = 1 << 20;

}  // namespace

EdgeSample::EdgeSample(const InputFile& file, std::size_t skip_lines) : file_(file) {
  read_lines(skip_lines);
  const auto is_id = [](std::string_view field) { return parse_vertex_id(field).has_value(); };
  std::size_t best_count = 0;
  EdgeFields fields;
  for (const char separator : edge_separators) {
    const std::size_t count = std::ranges::count_if(rows_, [&](const EdgeSampleRow& row) {
      if (separator != ' ' && !row.text.contains(separator)) return false;
      split_edge_fields(row.text, separator, fields);
      return std::ranges::count_if(fields, is_id) >= 2;
    });
    if (count <= best_count) continue;
    best_count = count;
    separator_ = separator;
  }
  split_rows();
  // Two columns may be aligned with several tabs. With more columns, a repeated tab marks an empty field.
  const auto has_two_fields = [](const EdgeSampleRow& row) {
    return row.fields.size() - std::ranges::count(row.fields, "") <= 2;
  };
  const auto has_empty_field = [](const EdgeSampleRow& row) { return std::ranges::contains(row.fields, ""); };
  if (separator_ == '\t' && std::ranges::all_of(rows_, has_two_fields) && std::ranges::any_of(rows_, has_empty_field)) {
    separator_ = ' ';
    split_rows();
  }
}

void EdgeSample::reject_row(const EdgeSampleRow& row, const std::string& problem) const {
  throw InputError(fmt::format("{}:{}: {}", file_.path, row.line + 1, problem));
}

void EdgeSample::read_lines(std::size_t skip_lines) {
  LineReader reader(FilePartition{{make_whole_file_split(file_)}});
  std::size_t index = 0;
  std::size_t byte_count = 0;
  for (auto lines = reader.next(); !lines.empty(); lines = reader.next()) {
    for (const Text& line : lines) {
      if (rows_.size() == max_edge_sample_rows || (rows_.size() > 1 && byte_count > max_edge_sample_bytes)) return;
      if (const auto comment = get_edge_comment(line)) {
        comments_.push_back({index, lines_.emplace_back(*comment)});
      } else if (index >= skip_lines && !is_blank_edge_line(line)) {
        rows_.push_back({index, lines_.emplace_back(line)});
      }
      ++index;
      byte_count += line.size();
    }
  }
  is_whole_file_ = true;
}

void EdgeSample::split_rows() {
  for (EdgeSampleRow& row : rows_) split_edge_fields(row.text, separator_, row.fields);
}

void EdgeSample::scan_rows(const EdgeSampleRow& first, const std::function<bool(const EdgeSampleRow&)>& visit) const {
  table::LineScanner lines(make_whole_file_split(file_), first.line);
  for (EdgeSampleRow row{.line = first.line}; lines.read_line(row.text); ++row.line) {
    if (is_blank_edge_line(row.text) || get_edge_comment(row.text)) continue;
    split_edge_fields(row.text, separator_, row.fields);
    if (!visit(row)) return;
  }
}

}  // namespace rekindle::detail
