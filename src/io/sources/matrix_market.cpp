#include "io/sources/matrix_market.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <rekindle/matrix_market.hpp>

#include "io/file_system/file_format.hpp"
#include "io/hdf5/source.hpp"
#include "io/matrix_market/matrix_file.hpp"
#include "io/sources/scan_source.hpp"
#include "io/text/columns.hpp"

namespace rekindle::table {
namespace {

/// A table of more cells than this needs at least one entry for every `max_cells_per_entry` of them.
constexpr std::uint64_t max_unchecked_cells = std::uint64_t{1} << 28;
constexpr std::uint64_t max_cells_per_entry = 1000;
/// A table of more columns than this needs at least as many entries.
constexpr std::uint64_t max_unchecked_columns = std::uint64_t{1} << 22;

struct MatrixSource {
  using Record = MatrixEntry;
  static constexpr bool checks_input = true;
  MatrixPlan plan;

  std::size_t partitions() const { return plan.splits.size(); }
  CursorPtr<MatrixEntry> open(std::size_t partition) const {
    auto read = [reader = std::make_shared<MatrixReader>(plan, partition)] { return std::as_bytes(reader->next()); };
    return detail::make_dense_cursor<MatrixEntry>(std::move(read), sizeof(MatrixEntry));
  }
};

/// The row index, and the column index in the table with the value.
using KeyedCell = std::pair<std::uint64_t, std::pair<std::uint64_t, double>>;
/// Pairs of a column of the matrix and its index in the table, sorted. Empty if all columns are selected.
using ColumnMap = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

/// Checkpoints store the qualified names of partitioner types, so this one must not be renamed.
struct RowRangePartitioner {
  std::vector<std::uint64_t> row_boundaries;

  std::size_t partitions() const { return row_boundaries.size() - 1; }
  std::size_t operator()(std::uint64_t row) const {
    return std::ranges::upper_bound(row_boundaries, row) - row_boundaries.begin() - 1;
  }
};

const InputFile& get_only_file(const std::vector<InputFile>& files) {
  if (files.size() == 1) return files.front();
  const auto is_matrix = [](const InputFile& file) {
    return detail::identify_format(file) == detail::FileFormat::matrix_market;
  };
  const auto matrix = std::ranges::find_if(files, is_matrix);
  const std::string subject = matrix != files.end() ? matrix->path + " is a Matrix Market file and" : "a matrix";
  throw InputError(fmt::format("{} must be the only input file, but the path names {} files", subject, files.size()));
}

SparseMatrix read_entries(const Context& ctx, MatrixPlan plan, CallSite site) {
  const ScanSource<MatrixPlan, summarize_matrix_split> scan{plan, plan.splits.size()};
  complete_plan(plan, ctx.source(scan, "count entries", site).collect(site));
  const std::uint64_t max_entries = plan.stored_entry_count * (plan.symmetry == Symmetry::general ? 1 : 2);
  return {plan.rows, plan.columns, plan.symmetry, max_entries,
          ctx.source(MatrixSource{plan}, "read_matrix_market", site)};
}

[[noreturn]] void reject_dense_size(const InputFile& file, const SparseMatrix& matrix, std::size_t width) {
  throw InputError(fmt::format(
      "{}: a {} by {} matrix with so few entries is too large to read as a table, which stores every zero and would "
      "occupy {:.3g} GB; read_matrix_market reads it as a sparse matrix",
      file.path, matrix.rows, matrix.columns, 8e-9 * static_cast<double>(matrix.rows) * static_cast<double>(width)));
}

ColumnMap make_column_map(const std::vector<std::string>& selectors, std::size_t column_count) {
  ColumnMap column_map;
  for (const std::size_t column : select_columns(selectors, {}, column_count)) {
    column_map.emplace_back(column, column_map.size());
  }
  std::ranges::sort(column_map);
  return column_map;
}

Rdd<Row> build_dense_rows(const Rdd<MatrixEntry>& entries, const ColumnMap& column_map, std::size_t width,
                          const RowRangePartitioner& partitioner, CallSite site) {
  const auto select_cell = [](const MatrixEntry& entry, Emit<KeyedCell>& emit, const ColumnMap& column_map) {
    if (entry.value == 0) return;
    std::uint64_t column = entry.column;
    if (!column_map.empty()) {
      const auto found = std::ranges::lower_bound(column_map, column, {}, &ColumnMap::value_type::first);
      if (found == column_map.end() || found->first != column) return;
      column = found->second;
    }
    emit(KeyedCell(entry.row, {column, entry.value}));
  };
  const auto fill_rows = [width](Records<KeyedCell>& cells, Emit<Row>& emit, const RowRangePartitioner& partitioner) {
    Row row(width);
    std::uint64_t row_index = partitioner.row_boundaries[this_partition()];
    const auto emit_rows_before = [&](std::uint64_t end_index) {
      for (; row_index < end_index; ++row_index) {
        emit(row);
        std::ranges::fill(row, 0);
      }
    };
    cells.for_each([&](const auto& cell) {
      emit_rows_before(cell.first);
      row[cell.second.first] += cell.second.second;
    });
    emit_rows_before(partitioner.row_boundaries[this_partition() + 1]);
  };
  // The empty braces are the unused bound arguments that precede the call site.
  return entries.flat_map<KeyedCell>(select_cell, column_map, {}, {}, {}, {}, site)
      .repartition_and_sort_within_partitions(partitioner, site)
      .map_partitions<Row>(fill_rows, partitioner, {}, {}, {}, {}, site);
}

}  // namespace

Rdd<Edge> read_matrix_market_edges(const Context& ctx, const std::vector<InputFile>& files, std::size_t partition_count,
                                   CallSite site) {
  MatrixPlan plan = plan_matrix(get_only_file(files), partition_count);
  if (plan.rows != plan.columns) {
    throw InputError(fmt::format("{} is a {} by {} matrix, but the adjacency matrix of a graph is square",
                                 plan.file.path, plan.rows, plan.columns));
  }
  plan.rejects_rounded_integers = false;
  const auto emit_edge = [](const MatrixEntry& entry, Emit<Edge>& emit) {
    if (entry.value != 0) emit(Edge(entry.row + 1, entry.column + 1));
  };
  return read_entries(ctx, std::move(plan), site).entries.flat_map<Edge>(emit_edge, {}, {}, {}, {}, {}, site);
}

Table read_matrix_market_table(const Context& ctx, const std::vector<InputFile>& files, const TableOptions& options,
                               const ComputeRowBoundaries& compute_row_boundaries, CallSite site) {
  const InputFile& file = get_only_file(files);
  MatrixPlan plan = plan_matrix(file, detail::get_requested_partitions(ctx, options.partitions));
  if (options.round_integers) plan.rejects_rounded_integers = false;
  const SparseMatrix matrix = read_entries(ctx, std::move(plan), site);

  const auto row_count = static_cast<std::uint64_t>(matrix.rows);
  const auto column_count = static_cast<std::size_t>(matrix.columns);
  if (column_count > std::max(max_unchecked_columns, matrix.max_entries)) reject_dense_size(file, matrix, column_count);
  const ColumnMap column_map = make_column_map(options.columns, column_count);
  const std::size_t width = column_map.empty() ? column_count : column_map.size();
  const std::uint64_t max_cells = std::max(max_unchecked_cells, max_cells_per_entry * matrix.max_entries);
  if (row_count > max_cells / std::max<std::size_t>(width, 1)) reject_dense_size(file, matrix, width);

  Table table{.width = width, .row_count = row_count, .row_boundaries = compute_row_boundaries(row_count, width)};
  // A table that is aligned with one of no partitions has no rows.
  table.rows = table.row_boundaries.size() == 1
                   ? ctx.empty_rdd<Row>(site)
                   : build_dense_rows(matrix.entries, column_map, width, {table.row_boundaries}, site);
  return table;
}

}  // namespace rekindle::table

namespace rekindle {

SparseMatrix read_matrix_market(const Context& ctx, const std::string& path, std::size_t partitions, CallSite site) {
  const std::vector<InputFile> files = list_files(path);
  const std::size_t partition_count = detail::get_requested_partitions(ctx, partitions);
  return table::read_entries(ctx, table::plan_matrix(table::get_only_file(files), partition_count), site);
}

std::uint64_t read_declared_vertex_count(const std::string& path) {
  const std::vector<InputFile> files = list_files(path);
  if (files.size() != 1 || detail::identify_format(files.front()) != detail::FileFormat::matrix_market) return 0;
  const table::MatrixPlan plan = table::plan_matrix(files.front(), 1);
  const auto vertex_count = static_cast<std::uint64_t>(plan.rows);
  if (vertex_count > table::max_unchecked_columns &&
      vertex_count / table::max_cells_per_entry > plan.stored_entry_count) {
    throw InputError(fmt::format("{} declares {} vertices but only {} entries; correct its size line", plan.file.path,
                                 vertex_count, plan.stored_entry_count));
  }
  return vertex_count;
}

}  // namespace rekindle
