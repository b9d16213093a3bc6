#include "io/matrix_market/matrix_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>
#include <rekindle/rounded_integer.hpp>

#include "io/file_system/file_format.hpp"
#include "io/text/cells.hpp"
#include "io/text/columns.hpp"
#include "io/text/text_plan.hpp"

namespace rekindle::table {
namespace {

constexpr std::size_t batch_entries = 4096;

/// Removes the first word from a line that starts with one, and the blanks after it.
std::string_view pop_word(std::string_view& line) {
  const auto end = std::ranges::find_if(line, [](char character) { return character == ' ' || character == '\t'; });
  const std::string_view word(line.begin(), end);
  line = trim_blanks(line.substr(word.size()));
  return word;
}

bool read_content_line(LineScanner& lines, std::string_view& line) {
  while (lines.read_line(line)) {
    line = trim_blanks(line);
    if (!line.empty() && line.front() != '%') return true;
  }
  return false;
}

std::int64_t pop_integer(const LineScanner& lines, std::string_view& line, const char* field_name) {
  const std::string_view word = pop_word(line);
  if (word.empty()) lines.reject_line(fmt::format("the {} is missing", field_name));
  const auto value = parse_number<std::int64_t>(word);
  if (!value || *value < 0) {
    lines.reject_line(fmt::format("the {} {} is not an integer from 0 to 2^63-1", field_name, quote_cell(word)));
  }
  return *value;
}

MatrixEntry pop_position(const MatrixPlan& plan, const LineScanner& lines, std::string_view& line) {
  const std::int64_t row = pop_integer(lines, line, "row");
  const std::int64_t column = plan.is_vector ? 1 : pop_integer(lines, line, "column");
  if (row < 1 || row > plan.rows || column < 1 || column > plan.columns) {
    lines.reject_line(fmt::format("row {}, column {} is outside the {} by {} matrix, whose indices start at 1", row,
                                  column, plan.rows, plan.columns));
  }
  return {row - 1, column - 1};
}

double pop_value(const MatrixPlan& plan, const LineScanner& lines, std::string_view& line) {
  const std::string_view word = pop_word(line);
  const auto value = parse_double(word, '.');
  if (word.empty()) lines.reject_line("the value is missing");
  if (!value) lines.reject_line(fmt::format("the value {} is not a number", quote_cell(word)));
  if (plan.rejects_rounded_integers && is_rounded_integer(word, *value)) {
    lines.reject_line(
        fmt::format("a double cannot hold the integer {}; to round it, declare the values as real or read a table with "
                    "--round-integers",
                    word));
  }
  return *value;
}

/// Skips the empty lines and comments above the banner, and returns the banner's words after "%%MatrixMarket".
std::string_view find_banner(const InputFile& file, LineScanner& lines) {
  for (std::string_view line; lines.read_line(line);) {
    line = trim_blanks(line);
    if (const auto fields = detail::parse_matrix_market_banner(line)) return trim_blanks(*fields);
    if (!line.empty() && line.front() != '%' && line.front() != '#') {
      lines.reject_line(
          "a Matrix Market file starts with a line such as %%MatrixMarket matrix coordinate real general");
    }
  }
  throw InputError(file.path + " is empty");
}

void read_banner(MatrixPlan& plan, const LineScanner& lines, std::string_view line) {
  const auto pop_keyword = [&](const char* field_name, std::initializer_list<std::string_view> keywords) {
    const std::string_view word = pop_word(line);
    const auto* found =
        std::ranges::find_if(keywords, [&](auto keyword) { return equals_ignoring_case(word, keyword); });
    if (found == keywords.end()) {
      lines.reject_line(fmt::format("the {} {} is not supported; expected one of: {}", field_name, quote_cell(word),
                                    join_strings(keywords, ", ")));
    }
    return *found;
  };
  plan.is_vector = pop_keyword("object", {"matrix", "vector"}) == "vector";
  plan.is_dense = pop_keyword("format", {"coordinate", "array"}) == "array";
  const std::string_view field =
      pop_keyword("field type", {"real", "double", "integer", "unsigned-integer", "pattern"});
  plan.is_pattern = field == "pattern";
  plan.rejects_rounded_integers = field.ends_with("integer");
  const std::string_view symmetry = pop_keyword("symmetry", {"general", "symmetric", "hermitian", "skew-symmetric"});
  if (symmetry != "general") {
    plan.symmetry = symmetry == "skew-symmetric" ? Symmetry::skew_symmetric : Symmetry::symmetric;
  }
  if (plan.is_dense && plan.is_pattern) {
    lines.reject_line("the field type pattern requires the format coordinate, not array");
  }
}

/// The first row that a dense file stores of a column.
std::int64_t get_first_stored_row(const MatrixPlan& plan, std::int64_t column) {
  if (plan.symmetry == Symmetry::general) return 0;
  return plan.symmetry == Symmetry::symmetric ? column : column + 1;
}

void read_size(MatrixPlan& plan, const LineScanner& lines, std::string_view line) {
  plan.rows = pop_integer(lines, line, "number of rows");
  plan.columns = plan.is_vector ? 1 : pop_integer(lines, line, "number of columns");
  if (plan.symmetry != Symmetry::general && plan.rows != plan.columns) {
    lines.reject_line(fmt::format("a matrix of {} by {} cannot be symmetric", plan.rows, plan.columns));
  }
  if (!plan.is_dense) {
    plan.stored_entry_count = pop_integer(lines, line, "number of entries");
  } else if (__builtin_mul_overflow(plan.rows, plan.columns, &plan.stored_entry_count)) {
    lines.reject_line(fmt::format("a {} by {} array has more than 2^64-1 entries", plan.rows, plan.columns));
  } else if (plan.symmetry != Symmetry::general) {
    plan.stored_entry_count =
        (plan.stored_entry_count - plan.rows) / 2 + (plan.symmetry == Symmetry::symmetric ? plan.rows : 0);
  }
  if (!line.empty()) lines.reject_line(fmt::format("unexpected {} after the size", quote_cell(line)));
}

}  // namespace

MatrixPlan plan_matrix(const InputFile& file, std::size_t partition_count) {
  if (!detail::is_text_format(detail::identify_format(file))) detail::reject_format(file, "a Matrix Market file");
  MatrixPlan plan{.file = file};
  LineScanner lines(detail::make_whole_file_split(file), 0);
  read_banner(plan, lines, find_banner(file, lines));
  std::string_view line;
  if (!read_content_line(lines, line)) {
    throw InputError(file.path + " is truncated: it ends before the size of the matrix");
  }
  read_size(plan, lines, line);
  plan.preamble_lines = lines.get_line_count();

  const std::uint64_t preamble_bytes = compute_max_prefix_bytes(file, plan.preamble_lines);
  for (const detail::FilePartition& partition : detail::plan_text_partitions({file}, partition_count)) {
    const detail::FileSplit& split = partition.splits.front();
    if (split.begin == 0 || split.begin >= preamble_bytes) plan.splits.push_back(split);
    plan.splits.back().end = split.end;
  }
  return plan;
}

MatrixSplitSummary summarize_matrix_split(const MatrixPlan& plan, std::size_t partition) {
  MatrixSplitSummary summary;
  LineScanner lines(plan.splits[partition], plan.preamble_lines);
  for (std::string_view line; read_content_line(lines, line); ++summary.entry_count) {
    if (plan.is_dense || plan.symmetry == Symmetry::general) continue;
    const MatrixEntry position = pop_position(plan, lines, line);
    summary.has_lower_entries = summary.has_lower_entries || position.row > position.column;
    summary.has_upper_entries = summary.has_upper_entries || position.row < position.column;
  }
  return summary;
}

void complete_plan(MatrixPlan& plan, const std::vector<MatrixSplitSummary>& summaries) {
  assert(summaries.size() == plan.splits.size());
  std::uint64_t entry_count = 0;
  for (const MatrixSplitSummary& summary : summaries) {
    plan.first_entry_indices.push_back(entry_count);
    entry_count += summary.entry_count;
  }
  if (entry_count != plan.stored_entry_count) {
    throw InputError(fmt::format("{} has {} entries, but its header declares {}{}", plan.file.path, entry_count,
                                 plan.stored_entry_count,
                                 entry_count < plan.stored_entry_count ? "; it may be truncated" : ""));
  }
  if (std::ranges::any_of(summaries, &MatrixSplitSummary::has_lower_entries) &&
      std::ranges::any_of(summaries, &MatrixSplitSummary::has_upper_entries)) {
    throw InputError(plan.file.path +
                     " is marked as symmetric but has entries on both sides of the diagonal; keep one triangle, or "
                     "mark it as general");
  }
}

MatrixReader::MatrixReader(const MatrixPlan& plan, std::size_t partition)
    : plan_(plan), lines_(plan.splits[partition], plan.preamble_lines), position_{get_first_stored_row(plan, 0), 0} {
  assert(plan.first_entry_indices.size() == plan.splits.size());
  if (plan.is_dense) advance_position(plan.first_entry_indices[partition]);
}

void MatrixReader::advance_position(std::uint64_t entry_count) {
  position_.row += static_cast<std::int64_t>(entry_count);
  while (position_.row >= plan_.rows && position_.column < plan_.columns && plan_.rows > 0) {
    position_.row += get_first_stored_row(plan_, ++position_.column) - plan_.rows;
  }
}

std::span<const MatrixEntry> MatrixReader::next() {
  entries_.clear();
  for (std::string_view line; entries_.size() < batch_entries && read_content_line(lines_, line);) {
    MatrixEntry entry = plan_.is_dense ? position_ : pop_position(plan_, lines_, line);
    entry.value = plan_.is_pattern ? 1 : pop_value(plan_, lines_, line);
    if (!line.empty()) lines_.reject_line(fmt::format("unexpected {} after the entry", quote_cell(line)));
    if (plan_.is_dense) advance_position(1);
    entries_.push_back(entry);
    const bool is_skew = plan_.symmetry == Symmetry::skew_symmetric;
    if (entry.row == entry.column) {
      if (is_skew && entry.value != 0) {
        lines_.reject_line(fmt::format("the diagonal entry of row {} is {}, but must be 0 in a skew-symmetric matrix",
                                       entry.row + 1, entry.value));
      }
    } else if (plan_.symmetry != Symmetry::general) {
      entries_.push_back({entry.column, entry.row, is_skew ? -entry.value : entry.value});
    }
  }
  return entries_;
}

}  // namespace rekindle::table
