#include "algorithms/logreg.hpp"

#include <fmt/format.h>

#include "cli/convergence_options.hpp"
#include "cli/output_file.hpp"
#include "cli/report.hpp"
#include "cli/table_options.hpp"
#include "cli/tables.hpp"

namespace apps {
namespace {

// Below this mean loss every row is classified with near certainty.
constexpr double separable_loss = 1e-5;

class LogregCommand : public Command {
 public:
  void declare_options(po::options_description& description) override {
    auto add = description.add_options();
    add("features", make_text_value(features_location_, "TABLE")->required(), "one sample per row");
    add("labels", make_text_value(labels_location_, "TABLE")->required(), "0 or 1 for each sample");
    add("label-column", make_text_value(label_column_, "COLUMN"),
        "the name or number of the labels' column, if their table has several");
    labels_options_.declare_options(description);
    add("intercept", make_flag_value(has_intercept_), "also fit an intercept");
    add("l2", make_number_value(l2_, "L", 0), "add L/2 times the weights' squared norm to the mean loss");
    add("solver",
        make_choice_value(solver_, {{"lbfgs", Solver::lbfgs}, {"gd", Solver::gradient_descent}})
            ->default_value("lbfgs"),
        "L-BFGS, or plain gradient descent");
    add("step", make_number_value(step_size_, "S", 1, NumberRange::positive), "the step size of gradient descent");
    convergence_options_.declare_options(description,
                                         {.default_iterations = 1000,
                                          .default_tolerance = 1e-7,
                                          .tolerance_help = "stop when no entry of the gradient exceeds T"});
    output_options_.declare_options(description, "save /weights and /intercept");
    declare_table_options(description, table_options_);
  }

  Report run(Invocation& invocation) override {
    rk::Context& ctx = invocation.ctx;
    if (invocation.is_provided("step") && solver_ != Solver::gradient_descent) {
      throw rk::InputError("--step requires --solver gd");
    }
    const Convergence convergence = convergence_options_.make_convergence(invocation, "gradient");
    auto output = output_options_.open_file(invocation);

    const rk::Table features = rk::read_table(ctx, features_location_, table_options_);
    const ColumnSummary summary = load_and_validate(features);
    LogisticProblem problem{features.rows, {}, summary.row_count, features.width, has_intercept_, l2_};
    rk::TableOptions label_defaults;
    if (labels_location_ == features.source) label_defaults.csv = table_options_.csv;
    labels_options_.load_table(label_defaults, [&](rk::TableOptions options) {
      problem.labels = read_labels(ctx, features, std::move(options));
    });
    invocation.mark_loaded();

    const LogisticFit fit = solver_ == Solver::gradient_descent
                                ? fit_by_descent(ctx, problem, step_size_, convergence, &summary)
                                : fit_by_lbfgs(ctx, problem, summary, convergence);
    const double loss = compute_logistic_loss(problem, summary, fit.model);
    const rk::Row weights(fit.model.begin(), fit.model.end() - 1);

    if (output) {
      output->write("weights", weights);
      output->write("intercept", rk::Row{fit.model.back()});
      output->attribute("loss", loss);
      write_convergence(*output, convergence, fit.iteration_count, fit.gradient);
      output->commit();
    }
    if (loss < separable_loss && l2_ == 0) {
      fmt::print(stderr, "rekindle: warning: the classes are separable, so the weights grow without bound; add --l2\n");
    }
    Report report{{{"weights", weights}, {"loss", loss}, {"iterations", fit.iteration_count}},
                  fmt::format("{} rows, loss {:.12g} after {} iterations\n{:>16} {:>14}\n", problem.row_count, loss,
                              fit.iteration_count, "column", "weight")};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      report.text += fmt::format("{:>16} {:14.7g}\n", get_column_label(features, i), weights[i]);
    }
    if (has_intercept_) {
      report.result["intercept"] = fit.model.back();
      report.text += fmt::format("{:>16} {:14.7g}\n", "(intercept)", fit.model.back());
    }
    report_if_unconverged(convergence, fit.iteration_count, fit.gradient, report);
    return report;
  }

 private:
  enum class Solver { lbfgs, gradient_descent };

  rk::Rdd<double> read_labels(const rk::Context& ctx, const rk::Table& features, rk::TableOptions options) const {
    if (!label_column_.empty()) options.columns = {label_column_};
    options.align_with = &features;
    const rk::Table labels = rk::read_table(ctx, labels_location_, options);
    if (labels.width != 1) {
      throw rk::InputError(
          fmt::format("{} has {} columns; select the label column with --label-column", labels.source, labels.width));
    }
    if (const auto cell = find_invalid_cell(labels.rows.cache(), {.only_zero_or_one = true})) {
      throw rk::InputError(fmt::format("{}: data row {} is {}, but a label must be 0 or 1", labels.source,
                                       cell->row + 1,
                                       std::isnan(cell->value) ? "missing or NaN" : fmt::to_string(cell->value)));
    }
    return select_first_column(labels.rows).cache();
  }

  std::string features_location_;
  std::string labels_location_;
  std::string label_column_;
  SecondaryTableOptions labels_options_{"labels"};
  bool has_intercept_ = false;
  double l2_ = 0;
  Solver solver_{};
  double step_size_ = 0;
  ConvergenceOptions convergence_options_;
  OutputFileOptions output_options_;
  rk::TableOptions table_options_;
};

const Registration logreg_registration({
    .name = "logreg",
    .summary = "Fit a logistic regression",
    .details = "TABLE is file.h5:/dataset, file.nc:/variable or a CSV file. --columns selects features.",
    .example = "logreg --features data.h5:/features --labels data.h5:/labels --intercept --l2 1e-4",
    .create = make_command<LogregCommand>,
});

}  // namespace
}  // namespace apps
