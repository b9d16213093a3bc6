#include "algorithms/columns.hpp"

namespace apps {

rk::Row ColumnSummary::get_means() const {
  rk::Row means;
  for (const auto& column : columns) means.push_back(column.mean);
  return means;
}

double ColumnSummary::get_total_variance() const {
  double total = 0;
  for (const auto& column : columns) total += column.squared_deviations / column.count;
  return total;
}

ColumnSummary summarize_columns(const rk::Rdd<rk::Row>& rows, std::size_t width) {
  return rows.aggregate_batches(
      ColumnSummary{0, std::vector<rk::kernels::Moments>(width)},
      [](ColumnSummary& summary, rk::kernels::Rows batch) {
        summary.row_count += std::ssize(batch);
        rk::kernels::add_moments(batch, summary.columns);
      },
      [](ColumnSummary& summary, const ColumnSummary& part) {
        summary.row_count += part.row_count;
        for (std::size_t i = 0; i < part.columns.size(); ++i) summary.columns[i].merge(part.columns[i]);
      });
}

std::optional<Cell> find_invalid_cell(const rk::Rdd<rk::Row>& rows, CellRule rule) {
  const auto search = [rule](rk::Records<rk::Row>& partition) {
    std::int64_t index = 0;
    for (const rk::RowView row : partition) {
      for (std::size_t column = 0; column < row.size(); ++column) {
        if (!rule.allows(row[column])) return std::pair{true, Cell{index, column, row[column]}};
      }
      ++index;
    }
    return std::pair{false, Cell{index}};
  };
  std::int64_t row_offset = 0;
  for (const auto& [found, cell] : rows.run_job(search)) {
    if (found) return Cell{row_offset + cell.row, cell.column, cell.value};
    row_offset += cell.row;
  }
  return std::nullopt;
}

}  // namespace apps
