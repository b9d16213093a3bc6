#include "io/csv/csv_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <rekindle/error.hpp>

#include "io/csv/csv_total_row.hpp"
#include "io/file_system/file_format.hpp"
#include "io/text/cells.hpp"
#include "io/text/columns.hpp"
#include "io/text/text_plan.hpp"

namespace rekindle::table {
namespace {

std::vector<std::string> get_selected_names(const CsvFormat& format) {
  std::vector<std::string> names;
  if (format.names.empty()) return names;
  names.reserve(format.columns.size());
  for (const std::size_t column : format.columns) names.push_back(format.names[column]);
  return names;
}

/// Files with headers may have their columns in different orders.
void match_columns(const CsvFile& first, CsvFile& other) {
  if (other.format.columns.size() != first.format.columns.size()) {
    throw InputError(fmt::format("{} has {} columns, but {} has {}", other.file.path, other.format.columns.size(),
                                 first.file.path, first.format.columns.size()));
  }
  const std::vector<std::string> expected_names = get_selected_names(first.format);
  std::vector<std::string> names = get_selected_names(other.format);
  if (expected_names.empty() || names.empty()) return;
  std::vector<std::size_t>& columns = other.format.columns;
  for (std::size_t index = 0; index < expected_names.size(); ++index) {
    const std::string& expected = expected_names[index];
    const auto is_similar = [&](const std::string& name) { return equals_ignoring_case(name, expected); };
    auto found = std::find(names.begin() + index, names.end(), expected);
    // Case is significant where it distinguishes two columns of a file, such as "t" and "T".
    if (found == names.end() && std::ranges::count_if(first.format.names, is_similar) == 1 &&
        std::ranges::count_if(other.format.names, is_similar) == 1) {
      found = std::find_if(names.begin() + index, names.end(), is_similar);
    }
    if (found == names.end()) {
      throw InputError(
          fmt::format("{} has no column '{}' where {} has one", other.file.path, expected, first.file.path));
    }
    std::swap(columns[index], columns[found - names.begin()]);
    std::swap(names[index], *found);
  }
}

/// `CsvReader` checks a file that can only be read from its start.
void check_no_total_row(const CsvFile& csv) {
  constexpr std::uint64_t tail_bytes = 64 << 10;
  const auto& [file, format] = csv;
  if (!TotalRowCheck::applies_to(format) || !detail::is_splittable(file)) return;
  LineScanner lines({file, file.size_bytes - std::min(file.size_bytes, tail_bytes), file.size_bytes},
                    format.preamble_lines);
  TotalRowCheck check(format);
  for (std::string_view line; lines.read_line(line);) check.add_line(line, lines);
  check.check_last_row(lines);
}

/// Merges the first split of a partition into the preceding split if `has_invalid_start(partition, split)`.
template <class Test>
void merge_invalid_splits(CsvPlan& plan, Test has_invalid_start) {
  CsvSplit* previous = nullptr;
  for (std::size_t index = 0; index < plan.partitions.size(); ++index) {
    std::vector<CsvSplit>& splits = plan.partitions[index].splits;
    if (splits.empty()) continue;
    if (splits.front().begin > 0 && has_invalid_start(index, splits.front())) {
      assert(previous != nullptr && previous->end == splits.front().begin);
      previous->end = splits.front().end;
      splits.erase(splits.begin());
    }
    if (!splits.empty()) previous = &splits.back();
  }
}

}  // namespace

std::vector<std::string> CsvPlan::get_names() const { return get_selected_names(files.front().format); }

LineScanner CsvPlan::open_split(const CsvSplit& split) const {
  const auto& [file, format] = files[split.file_index];
  return {{file, split.begin, split.end, split.is_plain_text}, format.preamble_lines};
}

CsvPlan plan_csv(const std::vector<InputFile>& files, const CsvOptions& options,
                 const std::vector<std::string>& columns, std::size_t partition_count) {
  CsvPlan plan;
  std::vector<InputFile> files_with_rows;
  std::vector<std::uint64_t> preamble_bytes;
  for (const InputFile& file : files) {
    CsvFile csv_file{file, detect_csv_format(file, options, columns)};
    if (csv_file.format.cell_count == 0) continue;
    check_no_total_row(csv_file);
    if (!plan.files.empty()) match_columns(plan.files.front(), csv_file);
    preamble_bytes.push_back(compute_max_prefix_bytes(file, csv_file.format.preamble_lines));
    plan.files.push_back(std::move(csv_file));
    files_with_rows.push_back(file);
  }
  if (plan.files.empty()) {
    throw InputError(files.size() == 1 ? files[0].path + " has no rows of numbers"
                                       : "no input file has rows of numbers");
  }

  std::size_t file_count = 0;
  for (const detail::FilePartition& file_partition : detail::plan_text_partitions(files_with_rows, partition_count)) {
    CsvPartition& partition = plan.partitions.emplace_back();
    for (const detail::FileSplit& split : file_partition.splits) {
      if (split.begin == 0) ++file_count;
      partition.splits.push_back({file_count - 1, split.begin, split.end, split.is_plain_text});
    }
  }
  plan.partitions.resize(std::max(partition_count, plan.partitions.size()));
  merge_invalid_splits(
      plan, [&](std::size_t, const CsvSplit& split) { return split.begin < preamble_bytes[split.file_index]; });
  return plan;
}

bool may_split_quoted_cell(const CsvPlan& plan) {
  return std::ranges::any_of(plan.partitions, [&](const CsvPartition& partition) {
    if (partition.splits.empty() || partition.splits.front().begin == 0) return false;
    const CsvFormat& format = plan.files[partition.splits.front().file_index].format;
    return format.columns.size() < format.cell_count;
  });
}

QuoteTransition scan_quotes(const CsvPlan& plan, std::size_t partition) {
  QuoteTransition transition;
  if (plan.partitions[partition].splits.empty()) return transition;
  const CsvSplit& split = plan.partitions[partition].splits.back();
  const auto& [file, format] = plan.files[split.file_index];
  if (split.end >= file.size_bytes) return {false, false};
  transition.ends_quoted_if_quoted = split.begin > 0;
  LineScanner lines = plan.open_split(split);
  for (std::string_view line; lines.read_line(line);) {
    if (line.find('"') == std::string_view::npos) continue;
    const bool have_converged = transition.ends_quoted_if_unquoted == transition.ends_quoted_if_quoted;
    const auto scan_line = [&](bool is_in_quotes) {
      return (is_in_quotes || !is_comment(line, format.comments)) &&
             ends_in_quotes(line, format.separator, is_in_quotes);
    };
    transition.ends_quoted_if_unquoted = scan_line(transition.ends_quoted_if_unquoted);
    transition.ends_quoted_if_quoted =
        have_converged ? transition.ends_quoted_if_unquoted : scan_line(transition.ends_quoted_if_quoted);
  }
  return transition;
}

void merge_splits_inside_quotes(CsvPlan& plan, const std::vector<QuoteTransition>& transitions) {
  assert(transitions.size() == plan.partitions.size());
  std::vector<bool> starts_quoted{false};
  for (const QuoteTransition& transition : transitions) {
    starts_quoted.push_back(starts_quoted.back() ? transition.ends_quoted_if_quoted
                                                 : transition.ends_quoted_if_unquoted);
  }
  merge_invalid_splits(plan, [&](std::size_t partition, const CsvSplit&) -> bool { return starts_quoted[partition]; });
}

void repartition_at_rows(CsvPlan& plan, const std::vector<std::uint64_t>& row_counts,
                         const std::vector<std::uint64_t>& row_boundaries) {
  assert(row_counts.size() == plan.partitions.size() && !row_boundaries.empty());
  std::vector<CsvPartition> aligned(row_boundaries.size() - 1);
  std::size_t fragment = 0;
  std::uint64_t fragment_start = 0;
  for (std::size_t index = 0; index < aligned.size(); ++index) {
    if (row_boundaries[index] == row_boundaries[index + 1]) continue;
    while (fragment_start + row_counts[fragment] <= row_boundaries[index]) fragment_start += row_counts[fragment++];
    CsvPartition& partition = aligned[index];
    partition.skip_rows = row_boundaries[index] - fragment_start;
    partition.max_rows = row_boundaries[index + 1] - row_boundaries[index];
    std::uint64_t covered_end = fragment_start;
    for (std::size_t next = fragment; covered_end < row_boundaries[index + 1]; covered_end += row_counts[next++]) {
      partition.splits.append_range(plan.partitions[next].splits);
    }
  }
  plan.partitions = std::move(aligned);
}

}  // namespace rekindle::table
