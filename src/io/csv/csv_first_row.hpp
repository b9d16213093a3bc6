#pragma once

#include "io/csv/csv_sample.hpp"

// Heuristics that detect a header whose names are numbers.
namespace rekindle::table {

/// The evidence that a row is a header, from weakest to strongest.
enum class HeaderEvidence {
  none,
  label,    ///< its label is unlike the labels below it
  counter,  ///< it is 0, 1, 2, ..., but within the range and in the notation of the other rows
  numbers,  ///< its numbers are unlike those below them
};

/// For the first of `rows`, whose numeric columns contain no text.
HeaderEvidence find_header_evidence(const CsvSample& sample, SampleRows rows);

/// Whether the first of `rows` is an empty cell and then 0, 1, 2, ... or years, above a column of row labels.
bool is_numeric_header_over_labels(const CsvSample& sample, SampleRows rows);

}  // namespace rekindle::table
