#include "algorithms/cg.hpp"

#include <fmt/format.h>

#include "cli/convergence_options.hpp"
#include "cli/output_file.hpp"
#include "cli/report.hpp"
#include "cli/table_options.hpp"
#include "cli/tables.hpp"

namespace apps {
namespace {

/// Calls `function`, and prefixes `path` to an `InputError` that does not name it.
template <class Function>
auto call_with_error_path(const std::string& path, Function function) {
  try {
    return function();
  } catch (const rk::InputError& error) {
    const std::string message = error.what();
    if (message.contains(path + ':') || message.contains(path + " is ")) throw;
    throw rk::InputError(path + ": " + message);
  }
}

class CgCommand : public Command {
 public:
  void declare_options(po::options_description& description) override {
    auto add = description.add_options();
    add("matrix", make_text_value(matrix_path_, "F.mtx")->required(), "A, in Matrix Market format");
    add("rhs", make_text_value(rhs_location_, "TABLE"), "b, as one column (default: all ones)");
    convergence_options_.declare_options(description, {.default_iterations = 100'000,
                                                       .default_tolerance = 1e-8,
                                                       .tolerance_help = "stop when |b - A x| is at most T times |b|"});
    output_options_.declare_options(description, "save the solution as /x");
    declare_table_options(description, table_options_);
  }

  Report run(Invocation& invocation) override {
    rk::Context& ctx = invocation.ctx;
    const Convergence convergence = convergence_options_.make_convergence(invocation, "residual");
    auto output = output_options_.open_file(invocation);

    const rk::SparseMatrix file = read_matrix(ctx);
    const RowBlocks blocks = choose_row_blocks(ctx, file.rows, file.max_entries);
    const auto matrix = distribute_matrix(file, blocks).cache();
    const auto b = rhs_location_.empty() ? make_vector_of_ones(matrix) : read_rhs(ctx, blocks);
    call_with_error_path(matrix_path_, [&] { validate_matrix(matrix); });
    invocation.mark_loaded();

    const CgFit fit = call_with_error_path(matrix_path_, [&] { return solve_cg(ctx, matrix, b, convergence); });
    if (output) {
      write_dataset(*output, "x", fit.x);
      output->attribute("residual", fit.residual);
      write_convergence(*output, convergence, fit.iteration_count, fit.residual);
      output->commit();
    }
    Report report{{{"residual", fit.residual}, {"iterations", fit.iteration_count}},
                  fmt::format("{} unknowns, relative residual {:.3e} after {} iterations\n", file.rows, fit.residual,
                              fit.iteration_count)};
    report_if_unconverged(convergence, fit.iteration_count, fit.residual, report);
    return report;
  }

 private:
  rk::SparseMatrix read_matrix(rk::Context& ctx) const {
    rk::SparseMatrix file = rk::read_matrix_market(ctx, matrix_path_);
    if (file.rows != file.columns || file.rows == 0) {
      throw rk::InputError(fmt::format("{}: the matrix is {} by {}, but must be square and not empty", matrix_path_,
                                       file.rows, file.columns));
    }
    if (file.max_entries < static_cast<std::uint64_t>(file.rows)) {
      throw rk::InputError(
          fmt::format("{}: the matrix is not positive definite: it has fewer entries than rows ({} < {})", matrix_path_,
                      file.max_entries, file.rows));
    }
    return file;
  }

  rk::Rdd<rk::Row> read_rhs(const rk::Context& ctx, RowBlocks blocks) const {
    const rk::Table table = rk::read_table(ctx, rhs_location_, table_options_);
    if (table.width != 1) {
      throw rk::InputError(fmt::format("{} has {} columns; select one with --columns", table.source, table.width));
    }
    if (const std::int64_t row_count = load_and_validate(table).row_count; row_count != blocks.row_count) {
      throw rk::InputError(
          fmt::format("{} has {} rows, but {} has {}", table.source, row_count, matrix_path_, blocks.row_count));
    }
    return distribute_vector(table.rows, blocks).cache();
  }

  std::string matrix_path_;
  std::string rhs_location_;
  ConvergenceOptions convergence_options_;
  OutputFileOptions output_options_;
  rk::TableOptions table_options_;
};

const Registration cg_registration({
    .name = "cg",
    .summary = "Solve a sparse, symmetric, positive definite system by conjugate gradient",
    .details = "TABLE is file.h5:/dataset, file.nc:/variable, or a CSV or Matrix Market file.",
    .example = "cg --matrix stiffness.mtx --rhs load.csv --output solution.h5",
    .create = make_command<CgCommand>,
});

}  // namespace
}  // namespace apps
