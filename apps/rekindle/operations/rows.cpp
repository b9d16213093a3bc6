#include "operations/rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

// The empty braces are the defaults of the bound-argument parameters, which precede the call site.

namespace apps {
namespace {

/// Maps both zeros to 0 and every NaN to one NaN, because keys and text distinguish their signs.
double canonicalize_cell(double cell) {
  return std::isnan(cell) ? std::numeric_limits<double>::quiet_NaN() : cell + 0.0;
}

}  // namespace

Rows filter_rows(const Rows& rows, Comparison comparison, rk::CallSite site) {
  const auto is_kept = [](rk::RowView row, const Comparison& bound) {
    const double cell = row[bound.column];
    return (bound.accepts_less && cell < bound.value) || (bound.accepts_equal && cell == bound.value) ||
           (bound.accepts_greater && cell > bound.value);
  };
  return rows.filter(is_kept, comparison, {}, {}, {}, {}, site);
}

Rows select_columns(const Rows& rows, const std::vector<std::size_t>& columns, rk::CallSite site) {
  const auto select_cells = [](rk::RowView row, const std::vector<std::size_t>& bound) {
    rk::Row selected(bound.size());
    std::ranges::transform(bound, selected.begin(), [&](std::size_t column) { return row[column]; });
    return selected;
  };
  return rows.map(select_cells, columns, {}, {}, {}, {}, site);
}

Rows canonicalize_rows(const Rows& rows, rk::CallSite site) {
  const auto canonicalize_row = [](rk::RowView row) {
    rk::Row values(row.size());
    std::ranges::transform(row, values.begin(), canonicalize_cell);
    return values;
  };
  return rows.map(canonicalize_row, {}, {}, {}, {}, {}, site);
}

Rows deduplicate_rows(const Rows& rows, rk::CallSite site) { return canonicalize_rows(rows, site).distinct({}, site); }

Rows sort_rows(const Rows& rows, std::size_t column, bool descending, rk::CallSite site) {
  const auto get_sort_key = [column, descending](rk::RowView row) {
    return canonicalize_cell(descending ? -row[column] : row[column]);
  };
  return rows.sort_by(get_sort_key, true, {}, site);
}

Rows sample_rows(const Rows& rows, double fraction, std::uint64_t seed, rk::CallSite site) {
  return rows.sample(false, fraction, seed, site);
}

std::size_t count_rows(const Rows& rows, rk::CallSite site) { return rows.count(site); }

std::vector<rk::Row> find_top_rows(const Rows& rows, std::int64_t max_count, std::size_t column, rk::CallSite site) {
  const auto precedes = [column](rk::RowView left, rk::RowView right) {
    constexpr rk::Less<double> less;
    if (less(-right[column], -left[column])) return false;
    return less(-left[column], -right[column]) || rk::Less<rk::Row>()(left, right);
  };
  return rows.take_ordered(max_count, precedes, site);
}

rk::Histogram compute_histogram(const Rows& rows, std::size_t column, std::size_t bin_count, rk::CallSite site) {
  const auto emit_finite_cell = [column](rk::RowView row, rk::Emit<double>& emit) {
    if (std::isfinite(row[column])) emit(row[column]);
  };
  // Cached for the second pass, until this handle is destroyed.
  const auto cells = rows.flat_map<double>(emit_finite_cell, {}, {}, {}, {}, {}, site).cache();
  return cells.count(site) == 0 ? rk::Histogram() : cells.histogram(bin_count, site);
}

std::string format_as_line(rk::RowView row) { return fmt::to_string(fmt::join(row, "\t")); }

Lines format_as_lines(const Rows& rows, rk::CallSite site) {
  return rows.map([](rk::RowView row) { return format_as_line(row); }, {}, {}, {}, {}, {}, site);
}

}  // namespace apps
