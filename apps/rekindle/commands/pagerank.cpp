#include "algorithms/pagerank.hpp"

#include <fmt/format.h>

#include <rekindle/edge_list.hpp>
#include <rekindle/matrix_market.hpp>

#include "cli/convergence_options.hpp"
#include "cli/report.hpp"

namespace apps {
namespace {

class PageRankCommand : public Command {
 public:
  void declare_options(po::options_description& description) override {
    auto add = description.add_options();
    add("input", make_text_value(input_path_, "EDGES")->required(),
        "two ids per line, as SNAP publishes them, or a Matrix Market file");
    convergence_options_.declare_options(description,
                                         {.default_iterations = 500,
                                          .default_tolerance = 1e-10,
                                          .tolerance_help = "stop when the ranks' absolute changes sum to at most T"});
    add("top", make_integer_value(top_count_, "N")->default_value(10), "the number of highest ranks to show");
    add("output", make_text_value(output_directory_, "DIR"), "a new directory for lines of id<TAB>rank, sorted by id");
    add("columns", make_list_value(edge_options_.columns, "SOURCE,TARGET"),
        "the two columns of ids, by name or by number from 1 (default: detected)");
    add("header", make_yes_no_value(edge_options_.header),
        "whether the first line that is not a comment names the columns (default: detected)");
    add("skip-lines", make_integer_value(edge_options_.skip_lines, "N"), "lines to ignore at the start of each file");
    add("directed", make_yes_no_value(edge_options_.directed),
        "no: read each edge in both directions (default: yes, unless the file declares otherwise)");
    add("adjacency", make_flag_value(edge_options_.adjacency), "each line holds a source and all its targets");
  }

  Report run(Invocation& invocation) override {
    const Convergence convergence = convergence_options_.make_convergence(invocation, "change");
    if (!output_directory_.empty()) rk::check_output_directory(output_directory_);
    const auto edges = rk::read_edge_list(invocation.ctx, input_path_, edge_options_);
    const PageRank graph(edges, rk::read_declared_vertex_count(input_path_));
    if (graph.get_edge_count() == 0) throw rk::InputError(input_path_ + " has no edges");
    invocation.mark_loaded();
    const PageRank::Fit fit = graph.fit(invocation.ctx, convergence);
    if (!output_directory_.empty()) save_ranks(fit.ranks, output_directory_);

    const std::vector<VertexRank> top = find_top_ranks(fit.ranks, top_count_);
    Report report{{{"vertices", graph.get_vertex_count()},
                   {"edges", graph.get_edge_count()},
                   {"iterations", fit.iteration_count},
                   {"top", top}},
                  fmt::format("{} vertices, {} edges, {} iterations\n", graph.get_vertex_count(),
                              graph.get_edge_count(), fit.iteration_count)};
    for (const auto& [id, rank] : top) report.text += fmt::format("{:>20}  {:.9f}\n", id, rank);
    report_if_unconverged(convergence, fit.iteration_count, fit.change, report);
    return report;
  }

 private:
  std::string input_path_;
  std::int64_t top_count_ = 0;
  std::string output_directory_;
  ConvergenceOptions convergence_options_;
  rk::EdgeListOptions edge_options_;
};

const Registration pagerank_registration({
    .name = "pagerank",
    .summary = "Rank the vertices of a directed graph",
    .details =
        "Damping is 0.85. The rank of vertices without out-edges is distributed uniformly, so the ranks sum to 1.",
    .example = "pagerank --input edges.txt --top 20",
    .create = make_command<PageRankCommand>,
});

}  // namespace
}  // namespace apps
