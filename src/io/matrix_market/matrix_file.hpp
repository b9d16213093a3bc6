#pragma once

#include <cstdint>
#include <rekindle/matrix_entry.hpp>
#include <span>
#include <string>
#include <vector>

#include "io/text/line_scanner.hpp"

// The Matrix Market exchange format.
namespace rekindle::table {

struct MatrixPlan {
  InputFile file;
  bool is_dense = false;                  ///< values without indices, column by column
  bool is_pattern = false;                ///< indices without values
  bool is_vector = false;                 ///< one column, whose size and index are not stored
  bool rejects_rounded_integers = false;  ///< set if the values are declared to be integers
  Symmetry symmetry = Symmetry::general;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::uint64_t stored_entry_count = 0;
  std::uint64_t preamble_lines = 0;
  std::vector<detail::FileSplit> splits;           ///< one for each partition
  std::vector<std::uint64_t> first_entry_indices;  ///< of each partition, set by `complete_plan`
};

struct MatrixSplitSummary {
  std::uint64_t entry_count = 0;
  bool has_lower_entries = false;
  bool has_upper_entries = false;
};

/// Reads the header. A `partition_count` of 0 selects the count by file size.
MatrixPlan plan_matrix(const InputFile& file, std::size_t partition_count);
MatrixSplitSummary summarize_matrix_split(const MatrixPlan& plan, std::size_t partition);
/// Throws `InputError` unless the entries of all partitions are consistent with the header.
void complete_plan(MatrixPlan& plan, const std::vector<MatrixSplitSummary>& summaries);

/// Reads one partition of a completed plan, which must outlive it.
class MatrixReader {
 public:
  MatrixReader(const MatrixPlan& plan, std::size_t partition);

  /// Each stored entry is followed by its transposed entry, if the symmetry implies one. Valid until the next call;
  /// empty at the end.
  std::span<const MatrixEntry> next();

 private:
  void advance_position(std::uint64_t entry_count);

  const MatrixPlan& plan_;
  LineScanner lines_;
  MatrixEntry position_;  ///< of the next value in a dense file
  std::vector<MatrixEntry> entries_;
};

}  // namespace rekindle::table
