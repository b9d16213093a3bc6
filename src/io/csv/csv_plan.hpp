#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "io/csv/csv_format.hpp"
#include "io/text/line_scanner.hpp"

namespace rekindle::table {

struct CsvFile {
  InputFile file;
  CsvFormat format;
};

/// A `FileSplit` of one of `CsvPlan::files`.
struct CsvSplit {
  std::size_t file_index = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool is_plain_text = false;
};

/// The rows of `splits`, each of which starts and ends at a record boundary.
struct CsvPartition {
  std::vector<CsvSplit> splits;
  std::uint64_t skip_rows = 0;
  std::uint64_t max_rows = std::numeric_limits<std::uint64_t>::max();
};

struct CsvPlan {
  std::vector<CsvFile> files;  ///< those that have rows
  std::vector<CsvPartition> partitions;

  std::size_t get_width() const { return files.front().format.columns.size(); }
  std::vector<std::string> get_names() const;
  /// The lines of `split`, without the preamble of its file.
  LineScanner open_split(const CsvSplit& split) const;
};

/// Splits `files` at line boundaries. A `partition_count` of 0 selects the count by input size. Throws `InputError` if
/// there are no rows, or if the files have different columns.
CsvPlan plan_csv(const std::vector<InputFile>& files, const CsvOptions& options,
                 const std::vector<std::string>& columns, std::size_t partition_count);

/// Whether a partition's last split ends inside quotes, for each quote state at its start.
struct QuoteTransition {
  bool ends_quoted_if_unquoted = false;
  bool ends_quoted_if_quoted = true;
};

/// Whether the split boundaries must be checked with `scan_quotes`. Only an unselected column can contain a line break.
bool may_split_quoted_cell(const CsvPlan& plan);
QuoteTransition scan_quotes(const CsvPlan& plan, std::size_t partition);
/// Merges each split that starts inside quotes into the preceding split. `transitions` has one entry per partition.
void merge_splits_inside_quotes(CsvPlan& plan, const std::vector<QuoteTransition>& transitions);

/// Makes partition i consist of rows [`row_boundaries[i]`, `row_boundaries[i + 1]`). `row_counts` has the number of
/// rows in each current partition.
void repartition_at_rows(CsvPlan& plan, const std::vector<std::uint64_t>& row_counts,
                         const std::vector<std::uint64_t>& row_boundaries);

}  // namespace rekindle::table
