#pragma once

#include "io/csv/csv_sample.hpp"

// Heuristics that detect row labels that are numbers.
namespace rekindle::table {

/// Whether the first column counts the rows from 0, as a pandas index does.
bool has_counter_column(SampleRows rows);

/// Whether the first column is quoted although numbers are not, as R writes row names.
bool has_quoted_labels(const CsvSample& sample, SampleRows rows);

/// Whether the first column of `rows`, which have no header, may contain row labels rather than data.
bool may_have_row_labels(const CsvSample& sample, SampleRows rows);

}  // namespace rekindle::table
