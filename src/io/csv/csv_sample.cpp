#include "io/csv/csv_sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <rekindle/error.hpp>

#include "io/text/columns.hpp"
#include "io/text/line_reader.hpp"

namespace rekindle::table {
namespace {

constexpr std::size_t min_sample_lines = 100;
constexpr std::size_t max_sample_lines = 2000;
constexpr std::size_t target_sample_bytes = 256 << 10;
constexpr std::size_t max_sample_bytes = 4 << 20;

/// The separator in a line such as "sep=;", which spreadsheets recognize.
std::optional<char> parse_declared_separator(std::string_view line) {
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() == 5 && equals_ignoring_case(line.substr(0, 4), "sep=")) return line[4];
  return {};
}

/// Whether each comma is within a number. True for a row without numbers.
bool has_only_decimal_commas(const SampleRow& row) {
  if (row.count_cells(CellKind::number) == 0) return true;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string_view cell = row.cells[column];
    if (cell.contains(',') && (row.kinds[column] != CellKind::number || cell.ends_with(','))) return false;
  }
  return true;
}

}  // namespace

CsvSample::CsvSample(const InputFile& file, const CsvOptions& options) : file_(file), options_(options) {
  read_lines();
  choose_separator();
  classify_columns();
  if (!last_comment_line_) return;
  const std::string_view comment = std::string_view(lines_[*last_comment_line_]).substr(1);
  if (!split_cells(comment, best_.separator, last_comment_.cells)) last_comment_.cells.clear();
  classify_cells(last_comment_, comment);
}

void CsvSample::reject_line(std::size_t line, const std::string& problem) const {
  throw InputError(fmt::format("{}:{}: {}", file_.path, line + 1, problem));
}

void CsvSample::choose_separator() {
  if (const auto separator = options_.separator ? options_.separator : declared_separator_) {
    best_ = split_rows(*separator);
    return;
  }
  // Unless `--decimal` is a comma, "1,5" is two cells rather than one number.
  if (options_.decimal == ',') best_ = split_rows(';');
  if (best_.dominant_row_count == 0) best_ = split_rows(',');
  for (const char separator : {'\t', ';', '|', ' '}) {
    const auto has_separator = [&](const std::string& line) { return line.find(separator) != std::string::npos; };
    if (std::ranges::none_of(lines_, has_separator)) continue;
    SeparatorCandidate other = split_rows(separator);
    if (other.dominant_width < 2 && best_.dominant_row_count > 0) continue;
    if (other.dominant_row_count > best_.dominant_row_count ||
        (other.dominant_row_count == best_.dominant_row_count && wins_tie(other))) {
      best_ = std::move(other);
    }
  }
}

/// Whether `other` is better than `best_`, which has as many rows of numbers.
bool CsvSample::wins_tie(const SeparatorCandidate& other) const {
  if (other.dominant_row_count == 0) return false;
  const std::size_t numeric_score = best_.dominant_number_count * other.dominant_width;
  const std::size_t other_numeric_score = other.dominant_number_count * best_.dominant_width;
  if (other.separator != ' ') return other_numeric_score >= numeric_score;

  // Spaces also occur within cells. They compete only with commas that may all be decimal marks, as in "1,5 10,5".
  if (best_.separator != ',' || other_numeric_score <= numeric_score ||
      !std::ranges::all_of(other.rows, has_only_decimal_commas)) {
    return false;
  }
  if (options_.decimal) return options_.decimal == ',';
  const auto has_header = [](const SeparatorCandidate& candidate) {
    const SampleRow& first = candidate.rows.front();
    return first.count_cells(CellKind::number) == 0 && first.cells.size() == candidate.dominant_width;
  };
  if (has_header(other) != has_header(best_)) return has_header(other);
  reject_line(other.rows.front().line,
              "the commas may be separators or decimal marks; if spaces separate the cells, use --separator space; if "
              "commas do, use --separator ','");
}

void CsvSample::read_lines() {
  detail::LineReader reader({{detail::make_whole_file_split(file_)}});
  std::size_t byte_count = 0;
  const auto is_sample_complete = [&] {
    const std::size_t line_count = lines_.size() - first_line_;
    return line_count >= max_sample_lines || (line_count >= min_sample_lines && byte_count >= target_sample_bytes) ||
           (line_count >= 4 && byte_count >= max_sample_bytes);
  };
  for (std::span<const Text> batch; !is_sample_complete(); batch = batch.subspan(1)) {
    if (batch.empty()) batch = reader.next();
    if (batch.empty()) break;
    const std::string_view line = batch.front();
    const std::size_t index = lines_.size();
    lines_.emplace_back(line);
    if (first_line_ < index) {
      byte_count += line.size();
    } else if (index < options_.skip_lines || line.find_first_not_of(' ') == std::string_view::npos) {
      ++first_line_;
    } else if (is_comment(line, options_.comments)) {
      last_comment_line_ = first_line_++;
    } else if (const auto separator = parse_declared_separator(line)) {
      declared_separator_ = separator;
      ++first_line_;
    }
  }
}

CsvSample::SeparatorCandidate CsvSample::split_rows(char separator) {
  SeparatorCandidate candidate{.separator = separator};
  struct Counts {
    std::size_t number_count = 0;
    std::size_t row_count = 0;
  };
  std::map<std::size_t, Counts> counts_by_width;
  bool is_after_blank = false;
  for (std::size_t line = first_line_; line < lines_.size(); ++line) {
    if (is_comment(lines_[line], options_.comments)) continue;
    SampleRow row{.line = line, .is_after_blank = is_after_blank};
    std::string_view record = lines_[line];
    if (!split_cells(record, separator, row.cells)) {
      std::string& multiline_record = multiline_records_.emplace_back(record);
      for (bool is_in_quotes = true; is_in_quotes && line + 1 < lines_.size();) {
        multiline_record.append("\n").append(lines_[++line]);
        is_in_quotes = ends_in_quotes(lines_[line], separator, true);
      }
      record = multiline_record;
      if (!split_cells(record, separator, row.cells)) row.cells = {record};
    }
    row.end_line = line + 1;
    is_after_blank = row.get_used_cell_count() == 0 && (row.cells.size() > 1 || trim_blanks(lines_[line]).empty());
    if (is_after_blank) continue;
    classify_cells(row, record);
    if (const std::size_t number_count = row.count_cells(CellKind::number)) {
      Counts& counts = counts_by_width[row.cells.size()];
      counts.number_count += number_count;
      ++counts.row_count;
    }
    candidate.rows.push_back(std::move(row));
  }
  for (const auto& [width, counts] : counts_by_width) {
    if (counts.number_count < candidate.dominant_number_count) continue;
    candidate.dominant_width = width;
    candidate.dominant_number_count = counts.number_count;
    candidate.dominant_row_count = counts.row_count;
  }
  return candidate;
}

void CsvSample::classify_cells(SampleRow& row, std::string_view record) const {
  for (const std::string_view cell : row.cells) {
    auto value = parse_cell(cell, '.', options_.missing);
    if (!value) value = parse_double(cell, ',');
    row.kinds.push_back(!value ? CellKind::text : std::isnan(*value) ? CellKind::missing : CellKind::number);
    row.is_quoted.push_back(is_quoted_cell(record, cell));
  }
}

void CsvSample::classify_columns() {
  std::vector<bool> has_text(best_.dominant_width);
  std::vector<bool> has_number(best_.dominant_width);
  for (const SampleRow& row : best_.rows) {
    if (row.cells.size() != best_.dominant_width || row.count_cells(CellKind::number) == 0) continue;
    width_ = std::max(width_, row.get_used_cell_count());
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (row.kinds[column] == CellKind::number) has_number[column] = true;
      if (row.kinds[column] == CellKind::text) has_text[column] = true;
    }
  }
  for (std::size_t column = 0; column < width_; ++column) {
    if (has_number[column]) {
      numeric_columns_.push_back(column);
    } else if (has_text[column]) {
      text_columns_.push_back(column);
    }
  }
}

}  // namespace rekindle::table
