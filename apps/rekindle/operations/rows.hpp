#pragma once

// RDD operations on rows. They are compiled here once, with full optimisation, for the shell.

#include "operations/lines.hpp"

namespace apps {

using Rows = rk::Rdd<rk::Row>;

/// Compares the cell in `column` with `value`. A missing cell fails every comparison.
struct Comparison {
  std::size_t column;
  double value;
  bool accepts_less;
  bool accepts_equal;
  bool accepts_greater;
};

Rows filter_rows(const Rows& rows, Comparison comparison, rk::CallSite site);
Rows select_columns(const Rows& rows, const std::vector<std::size_t>& columns, rk::CallSite site);
/// Replaces -0 by 0 and every NaN by one NaN, so that equal rows have equal bytes.
Rows canonicalize_rows(const Rows& rows, rk::CallSite site);
Rows deduplicate_rows(const Rows& rows, rk::CallSite site);
/// Stable, with missing cells last.
Rows sort_rows(const Rows& rows, std::size_t column, bool descending, rk::CallSite site);
Rows sample_rows(const Rows& rows, double fraction, std::uint64_t seed, rk::CallSite site);

std::size_t count_rows(const Rows& rows, rk::CallSite site);
/// In descending order of `column`, with missing cells last and ties in ascending order of the whole row.
std::vector<rk::Row> find_top_rows(const Rows& rows, std::int64_t max_count, std::size_t column, rk::CallSite site);
/// Ignores cells that are not finite. The result has no bins if there are no others.
rk::Histogram compute_histogram(const Rows& rows, std::size_t column, std::size_t bin_count, rk::CallSite site);

/// Tab-separated cells, each with the fewest digits that round-trip.
std::string format_as_line(rk::RowView row);
Lines format_as_lines(const Rows& rows, rk::CallSite site);

}  // namespace apps
