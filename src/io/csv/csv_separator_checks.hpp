#pragma once

#include "io/csv/csv_sample.hpp"

// Checks that throw `InputError` if `header`, the line above `data`, shows that the rows may be split incorrectly.
namespace rekindle::table {

/// pandas writes an empty cell as nothing between two spaces. Each line then has the same number of spaces, but
/// splitting at runs of them moves the cells to other columns.
void check_no_empty_cells(const CsvSample& sample, const SampleRow& header, SampleRows data);

/// One name above rows such as "1,5" may be one column with a decimal comma.
void check_no_decimal_comma(const CsvSample& sample, const SampleRow& header, SampleRows data);

}  // namespace rekindle::table
