#include <fmt/format.h>

#include "cli/report.hpp"
#include "cli/statistics.hpp"
#include "cli/table_options.hpp"
#include "cli/tables.hpp"

namespace apps {
namespace {

Json convert_to_json(const Statistics& statistics) {
  return {{"count", statistics.count},       {"missing", statistics.missing}, {"mean", statistics.mean},
          {"variance", statistics.variance}, {"min", statistics.min},         {"max", statistics.max}};
}

class StatsCommand : public Command {
 public:
  void declare_options(po::options_description& description) override {
    description.add_options()("input", make_text_value(input_location_, "TABLE")->required(), "the table");
    declare_table_options(description, table_options_);
  }

  Report run(Invocation& invocation) override {
    constexpr std::size_t max_printed_columns = 100;
    const rk::Table table = rk::read_table(invocation.ctx, input_location_, table_options_);
    const ColumnSummary summary = summarize_columns(table.rows, table.width);
    invocation.mark_loaded();

    std::string text = Statistics::format_header();
    Json columns = Json::array();
    rk::kernels::Moments total_moments;
    for (std::size_t i = 0; i < table.width; ++i) {
      total_moments.merge(summary.columns[i]);
      const Statistics column(summary.columns[i], summary.row_count);
      columns.push_back(convert_to_json(column));
      if (i < max_printed_columns) text += column.format_line(get_column_label(table, i));
    }
    if (table.width > max_printed_columns) {
      text += fmt::format("{} more columns: see --json\n", table.width - max_printed_columns);
    }
    const Statistics total(total_moments, summary.row_count * std::ssize(summary.columns));
    Report report{convert_to_json(total), text + total.format_line("(all cells)")};
    report.result["columns"] = std::move(columns);
    return report;
  }

 private:
  std::string input_location_;
  rk::TableOptions table_options_;
};

const Registration stats_registration({
    .name = "stats",
    .summary = "Summarise each column of a table, and all its cells",
    .details =
        "TABLE is file.h5:/dataset, file.nc:/variable, or a CSV or Matrix Market file.\n"
        "Missing cells are counted and skipped. The variance is that of the population: it divides by the count.",
    .example = "stats --input 'ocean-*.nc:/temperature'",
    .create = make_command<StatsCommand>,
});

}  // namespace
}  // namespace apps
