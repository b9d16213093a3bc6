#include "algorithms/kmeans.hpp"

#include <fmt/format.h>

#include "cli/convergence_options.hpp"
#include "cli/output_file.hpp"
#include "cli/report.hpp"
#include "cli/table_options.hpp"
#include "cli/tables.hpp"

namespace apps {
namespace {

class KMeansCommand : public Command {
 public:
  void declare_options(po::options_description& description) override {
    auto add = description.add_options();
    add("input", make_text_value(input_location_, "TABLE")->required(), "the points, one per row");
    add("k", make_integer_value(k_, "K", {1, 1'000'000})->required(), "the number of clusters");
    convergence_options_.declare_options(
        description, {.default_iterations = 300,
                      .default_tolerance = 1e-4,
                      .tolerance_help = "stop when the centres' squared displacements sum to at most T times the mean "
                                        "column variance"});
    add("init",
        make_choice_value(seeding_, {{"parallel", Seeding::parallel}, {"first", Seeding::first_rows}})
            ->default_value("parallel"),
        "seed by k-means||, or with the first K rows");
    add("seed", make_integer_value(seed_, "S")->default_value(0), "the random seed of k-means||");
    add("centers", make_text_value(centers_location_, "TABLE"), "start from these centres instead");
    centers_options_.declare_options(description);
    output_options_.declare_options(description, "save /centers, /sizes and each row's cluster as /labels");
    declare_table_options(description, table_options_);
  }

  Report run(Invocation& invocation) override {
    if (invocation.is_provided("init") && invocation.is_provided("centers")) {
      throw rk::InputError("--init and --centers are mutually exclusive");
    }
    const Convergence convergence = convergence_options_.make_convergence(invocation, "shift");
    auto output = output_options_.open_file(invocation);

    const rk::Table table = rk::read_table(invocation.ctx, input_location_, table_options_);
    const ColumnSummary summary = load_and_validate(table);
    if (std::cmp_greater(k_, summary.row_count)) {
      throw rk::InputError(fmt::format("--k is {}, but {} has only {} rows", k_, table.source, summary.row_count));
    }
    invocation.mark_loaded();

    rk::Row initial_centers = choose_initial_centers(invocation.ctx, table);
    const double variance = summary.get_total_variance() / static_cast<double>(table.width);
    const KMeansFit fit = fit_kmeans(invocation.ctx, table.rows, std::move(initial_centers), table.width, convergence,
                                     variance > 0 ? variance : 1);
    const rk::Rdd<Nearest> assigned = assign_to_centers(table.rows, {fit.centers, table.width});
    const Clusters clusters = measure_clusters(assigned, k_);
    const std::vector<rk::Row> centers = split_rows(fit.centers, table.width);

    if (output) {
      output->write("centers", centers);
      output->write("sizes", clusters.sizes);
      write_dataset(*output, "labels", extract_labels(assigned));
      output->attribute("inertia", clusters.inertia);
      write_convergence(*output, convergence, fit.iteration_count, fit.shift);
      output->commit();
    }
    if (const auto empty_count = std::ranges::count(clusters.sizes, 0); empty_count > 0) {
      fmt::print(stderr, "rekindle: warning: {} of the {} clusters are empty\n", empty_count, k_);
    }
    Report report{
        {{"centers", centers},
         {"sizes", clusters.sizes},
         {"inertia", clusters.inertia},
         {"iterations", fit.iteration_count}},
        fmt::format("{} rows in {} clusters after {} iterations, inertia {:.12g}\ncluster       rows  centre\n",
                    summary.row_count, k_, fit.iteration_count, clusters.inertia)};
    for (std::size_t i = 0; i < k_; ++i) {
      report.text += fmt::format("{:7} {:10} {}\n", i, clusters.sizes[i], format_row_preview(centers[i]));
    }
    report_if_unconverged(convergence, fit.iteration_count, fit.shift, report);
    return report;
  }

 private:
  enum class Seeding { parallel, first_rows };

  rk::Row choose_initial_centers(const rk::Context& ctx, const rk::Table& points) const {
    if (!centers_location_.empty()) return read_centers(ctx, points.width);
    return seeding_ == Seeding::parallel ? choose_parallel_seeds(points.rows, k_, seed_)
                                         : take_first_rows(points.rows, k_);
  }

  rk::Row read_centers(const rk::Context& ctx, std::size_t width) const {
    rk::Table table;
    std::size_t row_count = 0;
    centers_options_.load_table({}, [&](const rk::TableOptions& options) {
      table = rk::read_table(ctx, centers_location_, options);
      row_count = load_and_validate(table).row_count;
    });
    if (row_count != k_ || table.width != width) {
      throw rk::InputError(
          fmt::format("{} has {} rows of {} columns, but --k and --input require {} rows of {} columns", table.source,
                      row_count, table.width, k_, width));
    }
    return take_first_rows(table.rows, k_);
  }

  std::string input_location_;
  std::size_t k_ = 0;
  Seeding seeding_{};
  std::uint64_t seed_ = 0;
  std::string centers_location_;
  SecondaryTableOptions centers_options_{"centers"};
  ConvergenceOptions convergence_options_;
  OutputFileOptions output_options_;
  rk::TableOptions table_options_;
};

const Registration kmeans_registration({
    .name = "kmeans",
    .summary = "Cluster the rows of a table by k-means",
    .details = "TABLE is file.h5:/dataset, file.nc:/variable or a CSV file.",
    .example = "kmeans --input points.h5:/points --k 8 --output clusters.h5",
    .create = make_command<KMeansCommand>,
});

}  // namespace
}  // namespace apps
