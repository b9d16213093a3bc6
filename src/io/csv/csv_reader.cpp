#include "io/csv/csv_reader.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <rekindle/rounded_integer.hpp>

#include <algorithm>
#include <cmath>

#include "io/file_system/file_format.hpp"
#include "io/text/cells.hpp"

namespace rekindle::table {
namespace {

constexpr std::size_t batch_values = 8 << 10;
constexpr std::size_t max_multiline_record_bytes = 16 << 20;

/// Parses the number that starts at `begin` and returns its end, or null if no number starts there.
inline const char* parse_number_prefix(const char* begin, const char* end, char decimal, double& value) {
  const fast_float::parse_options format(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(begin, end, value, format);
  return result.ec == std::errc() ? result.ptr : nullptr;
}

/// The end of the error message for a `cell` that is not a number.
std::string suggest_cell_correction(std::string_view cell, char decimal) {
  if (parse_double(cell, decimal == '.' ? ',' : '.')) {
    return fmt::format("; the file is read with a decimal {}, and thousands must not be grouped",
                       decimal == '.' ? "point" : "comma");
  }
  std::string ungrouped(cell);
  std::erase_if(ungrouped, [](char character) {
    return std::string_view(".,' \xc2\xa0\xe2\x80\xaf").find(character) != std::string::npos;
  });
  return parse_double(ungrouped, decimal) ? "; thousands must not be grouped" : suggest_missing_option(cell);
}

}  // namespace

CsvReader::CsvReader(const CsvPlan& plan, std::size_t partition)
    : plan_(plan),
      splits_(plan.partitions[partition].splits),
      rows_to_skip_(plan.partitions[partition].skip_rows),
      remaining_rows_(plan.partitions[partition].max_rows) {}

std::span<const double> CsvReader::next() {
  const std::size_t width = plan_.get_width();
  values_.resize(std::max<std::size_t>(1, batch_values / width) * width);
  while (rows_to_skip_ > 0 && read_row(values_.data())) --rows_to_skip_;
  std::size_t value_count = 0;
  for (; value_count < values_.size() && remaining_rows_ > 0 && read_row(&values_[value_count]); value_count += width) {
    --remaining_rows_;
  }
  return {values_.data(), value_count};
}

bool CsvReader::open_next_split() {
  if (splits_.empty()) return false;
  split_ = splits_.front();
  splits_ = splits_.subspan(1);
  const auto& [file, format] = plan_.files[split_.file_index];
  format_ = &format;
  lines_.emplace(plan_.open_split(split_));
  if (TotalRowCheck::applies_to(format) && !split_.is_plain_text && !detail::is_splittable(file))
    total_row_check_.emplace(format);
  const auto is_number = [&](const std::string& cell) { return parse_double(cell, format_->decimal).has_value(); };
  has_fast_path_ = format.separator != format.decimal && std::ranges::none_of(format.missing, is_number);
  output_indices_.assign(format.cell_count, -1);
  for (std::size_t index = 0; index < format.columns.size(); ++index) output_indices_[format.columns[index]] = index;
  return true;
}

bool CsvReader::read_row(double* row) {
  while (lines_ || open_next_split()) {
    for (std::string_view line; lines_->read_line(line);) {
      if (total_row_check_) total_row_check_->add_line(line, *lines_);
      if (parse_plain_row(line, row) || parse_general_row(line, row)) return true;
    }
    if (total_row_check_) total_row_check_->check_last_row(*lines_);
    total_row_check_.reset();
    lines_.reset();
  }
  return false;
}

/// The fast path, for unquoted numbers between single separators. Returns false for any other line.
bool CsvReader::parse_plain_row(std::string_view line, double* row) const {
  const char separator = format_->separator;
  const char decimal = format_->decimal;
  if (!has_fast_path_) return false;
  const char* position = line.data();
  const char* const end = position + line.size();
  for (std::size_t cell = 0;;) {
    if (output_indices_[cell] >= 0) {
      double& value = row[output_indices_[cell]];
      const char* const begin = position;
      position = parse_number_prefix(begin, end, decimal, value);
      if (position == nullptr) return false;
      if (std::abs(value) >= exact_integer_limit) [[unlikely]] {
        if (!format_->round_integers && is_rounded_integer({begin, position}, value)) return false;
      }
    } else {
      if (separator == ' ' ||
          (position != end && (*position == '"' || *position == '#' || *position == ' ' || *position == '\t'))) {
        return false;
      }
      position = std::find(position, end, separator);
    }
    if (++cell == output_indices_.size()) return position == end;
    if (position == end || *position != separator) return false;
    ++position;
  }
}

/// Returns false if `line` is not a row.
bool CsvReader::parse_general_row(std::string_view line, double* row) {
  if (is_comment(line, format_->comments)) {
    // Below the header, only "#" followed by a space or "#" is certainly a comment, unless it is a valid row too.
    const bool is_prose = line.size() == 1 || line[1] == ' ' || line[1] == '#';
    if (format_->comments || (is_prose && !format_->is_valid_row(line))) return false;
    lines_->reject_line(describe_ambiguous_comment(line));
  }
  const std::uint64_t lines_back = split_cells(line, format_->separator, cells_) ? 0 : join_lines(line);
  const std::size_t used_count = count_used_cells(cells_);
  if (used_count == 0 && (cells_.size() > 1 || trim_blanks(line).empty())) {
    if (cells_.size() == 1 || cells_.size() < format_->cell_count || format_->empty_rows == EmptyRows::skip) {
      return false;
    }
    if (!format_->empty_rows) {
      skip_trailing_empty_rows();
      return false;
    }
  }
  if (cells_.size() < format_->cell_count || used_count > format_->cell_count) {
    const std::size_t actual_count = std::max(used_count, std::min(cells_.size(), format_->cell_count));
    lines_->reject_line(
        fmt::format("the row has {} {} where {} {} expected; it starts with {}", actual_count,
                    actual_count == 1 ? "cell" : "cells", format_->cell_count, format_->cell_count == 1 ? "is" : "are",
                    quote_cell(lines_back == 0 ? line : multiline_record_)),
        lines_back);
  }
  for (const std::size_t column : format_->columns) {
    const auto value = parse_cell(cells_[column], format_->decimal, format_->missing);
    if (!value) {
      reject_cell(column, "is not a number" + suggest_cell_correction(cells_[column], format_->decimal), lines_back);
    }
    if (!format_->round_integers && is_rounded_integer(cells_[column], *value)) {
      reject_cell(column, "is an integer that a double cannot hold; to read the nearest double, use --round-integers",
                  lines_back);
    }
    *row++ = *value;
  }
  return true;
}

/// Spreadsheets pad the end of a file with rows of empty cells. Before another row, they may be missing values that
/// pandas wrote.
void CsvReader::skip_trailing_empty_rows() {
  const auto has_another_row = [&](LineScanner& lines) {
    for (std::string_view line; lines.read_line(line);) {
      if (is_comment(line, format_->comments) && !format_->is_valid_row(line)) continue;
      if (!split_cells(line, format_->separator, cells_) || count_used_cells(cells_) > 0) return true;
    }
    return false;
  };
  const std::uint64_t empty_row_line = lines_->get_line_count();
  if (!has_another_row(*lines_)) {
    const InputFile& file = plan_.files[split_.file_index].file;
    if (split_.end >= file.size_bytes) return;
    LineScanner remainder({file, split_.end, file.size_bytes}, 0);
    if (!has_another_row(remainder)) return;
  }
  lines_->reject_line(
      "all cells of this row are empty; to read such rows as missing values, use --empty-rows missing; to ignore them, "
      "use --empty-rows skip",
      lines_->get_line_count() - empty_row_line);
}

/// Splits a record that has line breaks in quotes, and returns the number of line breaks.
std::uint64_t CsvReader::join_lines(std::string_view first) {
  multiline_record_ = first;
  std::uint64_t break_count = 0;
  for (std::string_view line; multiline_record_.size() < max_multiline_record_bytes && lines_->read_line(line);) {
    ++break_count;
    multiline_record_.append("\n").append(line);
    if (ends_in_quotes(line, format_->separator, true)) continue;
    split_cells(multiline_record_, format_->separator, cells_);
    return break_count;
  }
  lines_->reject_line(fmt::format("column {}: the opening quote is not closed", cells_.size() + 1), break_count);
}

void CsvReader::reject_cell(std::size_t column, const std::string& problem, std::uint64_t lines_back) const {
  lines_->reject_line(fmt::format("{}: {} {}", format_->describe_column(column), quote_cell(cells_[column]), problem),
                      lines_back);
}

}  // namespace rekindle::table
