#include "algorithms/pca.hpp"

#include <fmt/format.h>

#include "cli/convergence_options.hpp"
#include "cli/output_file.hpp"
#include "cli/report.hpp"
#include "cli/table_options.hpp"
#include "cli/tables.hpp"

namespace apps {
namespace {

// The Lanczos basis on the driver is a few dozen times as large as the components.
constexpr std::size_t max_component_cells = std::size_t{1} << 25;

class PcaCommand : public Command {
 public:
  void declare_options(po::options_description& description) override {
    auto add = description.add_options();
    add("input", make_text_value(input_location_, "TABLE")->required(), "one observation per row");
    add("components", make_integer_value(component_count_, "K", {.min = 1})->required(), "the number of components");
    convergence_options_.declare_options(
        description, {.min_iterations = 1,
                      .default_iterations = 300,
                      .default_tolerance = 1e-10,
                      .tolerance_help = "stop when no residual exceeds T times the largest variance"});
    output_options_.declare_options(description, "save /components, /explained_variance, /mean and each row's /scores");
    declare_table_options(description, table_options_);
  }

  Report run(Invocation& invocation) override {
    const Convergence convergence = convergence_options_.make_convergence(invocation, "residual");
    auto output = output_options_.open_file(invocation);

    const rk::Table table = rk::read_table(invocation.ctx, input_location_, table_options_);
    const ColumnSummary summary = load_input(table);
    invocation.mark_loaded();

    const PcaFit fit = fit_pca(invocation.ctx, table.rows, summary, component_count_, convergence);
    const std::vector<rk::Row> components = split_rows(fit.components.vectors, table.width);
    const rk::Row& variances = fit.components.values;

    if (output) {
      output->write("components", components);
      output->write("explained_variance", variances);
      output->write("mean", summary.get_means());
      write_dataset(*output, "scores", project_rows(table.rows, summary.get_means(), fit.components.vectors));
      write_convergence(*output, convergence, fit.iteration_count, fit.residual);
      output->commit();
    }
    Report report{{{"components", components}, {"explained_variance", variances}},
                  fmt::format("{} rows of {} columns\ncomponent     variance  percent  direction\n", summary.row_count,
                              table.width)};
    const double total_variance = summary.get_total_variance() * summary.row_count / (summary.row_count - 1);
    for (std::size_t i = 0; i < component_count_; ++i) {
      const double percent = total_variance > 0 ? 100 * variances[i] / total_variance : 0;
      report.text +=
          fmt::format("{:9} {:12.6g} {:7.2f}% {}\n", i, variances[i], percent, format_row_preview(components[i]));
    }
    report_if_unconverged(convergence, fit.iteration_count, fit.residual, report);
    return report;
  }

 private:
  /// Checks the width before the table is read, and the row count afterwards.
  ColumnSummary load_input(const rk::Table& table) const {
    if (component_count_ > table.width) {
      throw rk::InputError(
          fmt::format("--components is {}, but {} has only {} columns", component_count_, table.source, table.width));
    }
    if (component_count_ * table.width > max_component_cells) {
      throw rk::InputError(fmt::format("--components {} times {} columns exceeds the limit of {} cells",
                                       component_count_, table.width, max_component_cells));
    }
    ColumnSummary summary = load_and_validate(table);
    const auto min_row_count = std::max<std::size_t>(2, component_count_);
    if (std::cmp_less(summary.row_count, min_row_count)) {
      throw rk::InputError(fmt::format("--components {} needs {} rows, but {} has only {}", component_count_,
                                       min_row_count, table.source, summary.row_count));
    }
    return summary;
  }

  std::string input_location_;
  std::size_t component_count_ = 0;
  ConvergenceOptions convergence_options_;
  OutputFileOptions output_options_;
  rk::TableOptions table_options_;
};

const Registration pca_registration({
    .name = "pca",
    .summary = "Find the principal components of a table",
    .details = "TABLE is file.h5:/dataset, file.nc:/variable or a CSV file. Columns are centred, but not scaled.\n"
               "Only tables of over 1024 columns take more than one iteration.",
    .example = "pca --input ocean.nc:/temperature --components 5 --output modes.h5",
    .create = make_command<PcaCommand>,
});

}  // namespace
}  // namespace apps
