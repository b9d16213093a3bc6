#pragma once

#include "io/csv/csv_sample.hpp"

namespace rekindle::table {

/// Which rows of a sample are the header and the data. The rows above those are titles.
struct CsvLayout {
  const SampleRow* header = nullptr;  ///< a row, the sample's last comment, or none
  bool omits_label_name = false;      ///< the header has no cell for the first column, as R writes it
  SampleRows data;
  std::size_t preamble_lines = 0;
};

/// The sample must have a number. Throws `InputError`, naming the options that resolve the ambiguity, for a line
/// that could be either data or part of the header.
CsvLayout find_csv_layout(const CsvSample& sample);

}  // namespace rekindle::table
