// read_table, which dispatches on the file format.
#include <fmt/format.h>

#include <numeric>
#include <rekindle/detail/io/value_layout.hpp>
#include <rekindle/table.hpp>

#include "io/csv/csv_reader.hpp"
#include "io/file_system/file_format.hpp"
#include "io/hdf5/address.hpp"
#include "io/hdf5/source.hpp"
#include "io/sources/matrix_market.hpp"
#include "io/sources/scan_source.hpp"
#include "io/text/columns.hpp"

namespace rekindle {
namespace {

using detail::FileFormat;
using RowBoundaries = std::vector<std::uint64_t>;

/// The number of fragments in which a CSV file's rows are counted, per partition of the table that it is aligned with.
/// A partition parses and discards the start of its first fragment, so smaller fragments waste less time.
constexpr std::size_t fragments_per_aligned_partition = 4;

struct CsvSource {
  using Record = Row;
  static constexpr bool checks_input = true;
  table::CsvPlan plan;

  std::size_t partitions() const { return plan.partitions.size(); }
  CursorPtr<Row> open(std::size_t partition) const {
    auto read = [reader = std::make_shared<table::CsvReader>(plan, partition)] {
      return std::as_bytes(reader->next());
    };
    return detail::make_dense_cursor<Row>(std::move(read), plan.get_width() * sizeof(double));
  }
};

std::vector<std::uint64_t> count_rows_by_partition(const Rdd<Row>& rows, CallSite site) {
  std::vector<std::uint64_t> counts;
  detail::run_action<std::uint64_t>("count rows", site, rows.node(), detail::CountRecords{},
                                    detail::make_partition_range(0, rows.get_num_partitions()),
                                    [&](std::uint64_t count) { counts.push_back(count); });
  return counts;
}

/// The row boundaries of `other`, which must have `row_count` rows too.
RowBoundaries get_aligned_boundaries(const Table& other, const std::string& spec, std::uint64_t row_count,
                                     CallSite site) {
  RowBoundaries boundaries = other.row_boundaries;
  if (boundaries.empty()) {
    boundaries = {0};
    for (const std::uint64_t count : count_rows_by_partition(other.rows, site)) {
      boundaries.push_back(boundaries.back() + count);
    }
  }
  if (boundaries.back() != row_count) {
    throw InputError(fmt::format("{} has {} rows, but {} has {}", spec, row_count, other.source, boundaries.back()));
  }
  return boundaries;
}

Table read_dataset(const Context& ctx, const std::string& spec, const TableOptions& options, CallSite site) {
  hdf5::Target target{detail::make_layout<double>()};
  if (!options.columns.empty()) target.choose_columns = std::bind_front(table::select_columns, options.columns);
  hdf5::Plan plan = hdf5::plan_read(spec, target, {.raw = options.raw, .round_integers = options.round_integers});
  Table table{
      .width = plan.row_bytes / sizeof(double), .names = std::move(plan.names), .row_count = plan.rows, .source = spec};
  std::vector<hdf5::Split> splits =
      options.align_with != nullptr
          ? hdf5::make_row_splits(get_aligned_boundaries(*options.align_with, spec, plan.rows, site))
          : hdf5::plan_splits(plan, detail::get_requested_partitions(ctx, options.partitions), 0);
  table.row_boundaries = {0};
  for (const hdf5::Split& split : splits) table.row_boundaries.push_back(split.end_row);
  const detail::Hdf5Input input(detail::Hdf5Input::State::create(std::move(plan), std::move(splits)));
  table.rows = ctx.source(detail::Hdf5Source<Row>{input}, "read_table", site);
  return table;
}

Table read_csv(const Context& ctx, const std::string& spec, const std::vector<InputFile>& files,
               const TableOptions& options, CallSite site) {
  const Table* other = options.align_with;
  const std::size_t partition_count = other != nullptr
                                          ? fragments_per_aligned_partition * other->rows.get_num_partitions()
                                          : detail::get_requested_partitions(ctx, options.partitions);
  CsvOptions csv_options = options.csv;
  csv_options.round_integers = options.csv.round_integers || options.round_integers;
  table::CsvPlan plan = table::plan_csv(files, csv_options, options.columns, partition_count);
  if (table::may_split_quoted_cell(plan)) {
    const table::ScanSource<table::CsvPlan, table::scan_quotes> scan{plan, plan.partitions.size()};
    table::merge_splits_inside_quotes(plan, ctx.source(scan, "find quotes", site).collect(site));
  }
  Table table{.width = plan.get_width(), .names = plan.get_names(), .source = spec};
  if (other != nullptr) {
    const auto counts = count_rows_by_partition(ctx.source(CsvSource{plan}, "read_table", site), site);
    table.row_count = std::reduce(counts.begin(), counts.end());
    table.row_boundaries = get_aligned_boundaries(*other, spec, *table.row_count, site);
    table::repartition_at_rows(plan, counts, table.row_boundaries);
  }
  table.rows = ctx.source(CsvSource{std::move(plan)}, "read_table", site);
  return table;
}

Table read_matrix(const Context& ctx, const std::string& spec, const std::vector<InputFile>& files,
                  const TableOptions& options, CallSite site) {
  const auto compute_row_boundaries = [&](std::uint64_t row_count, std::size_t width) {
    if (options.align_with != nullptr) return get_aligned_boundaries(*options.align_with, spec, row_count, site);
    std::size_t partition_count = detail::get_requested_partitions(ctx, options.partitions);
    if (partition_count == 0) partition_count = default_partitions(row_count * width * sizeof(double));
    RowBoundaries boundaries(partition_count + 1);
    for (std::size_t i = 0; i < boundaries.size(); ++i) boundaries[i] = slice_start(row_count, i, partition_count);
    return boundaries;
  };
  Table table = table::read_matrix_market_table(ctx, files, options, compute_row_boundaries, site);
  table.source = spec;
  return table;
}

}  // namespace

Table read_table(const Context& ctx, const std::string& spec, const TableOptions& options, CallSite site) {
  if (!hdf5::parse_address(spec).object.empty()) return read_dataset(ctx, spec, options, site);
  const std::vector<InputFile> files = list_files(spec);
  for (const InputFile& file : files) {
    const FileFormat format = detail::identify_format(file);
    // `spec` names no dataset, so this throws an error that lists the datasets in the file.
    if (format == FileFormat::hdf5 || format == FileFormat::classic_netcdf) {
      return read_dataset(ctx, spec, options, site);
    }
    if (format == FileFormat::matrix_market) return read_matrix(ctx, spec, files, options, site);
    if (format != FileFormat::text) detail::reject_format(file, "a table");
  }
  return read_csv(ctx, spec, files, options, site);
}

}  // namespace rekindle
