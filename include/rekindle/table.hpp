#pragma once

#include <cstdint>
#include <optional>
#include <rekindle/csv_options.hpp>
#include <rekindle/hdf5_types.hpp>
#include <rekindle/rdd.hpp>
#include <string>
#include <vector>

namespace rekindle {

/// Rows of numbers, all of one width, with NaN for missing cells.
struct Table {
  Rdd<Row> rows;                           ///< in input order
  std::size_t width = 0;                   ///< the number of columns
  std::vector<std::string> names;          ///< one for each column, or empty if the input has no names
  std::optional<std::uint64_t> row_count;  ///< unset if counting would require a pass over the input
  /// The index of the first row of each partition, followed by `row_count`. Empty if `row_count` is unset.
  std::vector<std::uint64_t> row_boundaries;
  std::string source;  ///< the `spec` argument of `read_table`
};

/// The options of `read_table`.
struct TableOptions {
  /// Names, numbers from 1 and ranges such as "2-5", in output order. Empty selects all columns.
  std::vector<std::string> columns;
  /// If 0, `--partitions` or else the input size determines the count.
  std::size_t partitions = 0;
  /// Uses the same partition boundaries as this table, of any format, so that the two can be zipped. Throws
  /// `InputError` if their row counts differ. Counting the rows of a CSV file runs a job, so cache them first.
  const Table* align_with = nullptr;
  bool raw = false;  ///< as in `Hdf5Options`
  CsvOptions csv;    ///< ignored for other formats
  /// Read an integer that a double cannot represent as the nearest double. Otherwise it is an `InputError`.
  bool round_integers = false;
};

/// Reads `file.h5:/dataset`, `file.nc:/variable` or a CSV file; a glob reads several as one. A dataset of any rank has
/// one row for each index of its first axis, and may be followed by a hyperslab such as `[0:100, ::2]`. A single Matrix
/// Market file is read as a dense matrix, after a job that checks that it is complete.
Table read_table(const Context& ctx, const std::string& spec, const TableOptions& options = {}, CallSite site = {});

}  // namespace rekindle
