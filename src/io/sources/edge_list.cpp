#include <rekindle/edge_list.hpp>

#include "io/edge_list/edge_plan.hpp"
#include "io/file_system/file_format.hpp"
#include "io/sources/matrix_market.hpp"

namespace rekindle {
namespace {

struct EdgeListSource {
  using Record = Edge;
  static constexpr bool checks_input = true;
  std::vector<std::vector<detail::EdgeSplit>> splits_by_partition;

  std::size_t partitions() const { return splits_by_partition.size(); }
  CursorPtr<Edge> open(std::size_t partition) const {
    return detail::make_cursor<Edge>(
        [reader = detail::EdgeReader(splits_by_partition[partition])]() mutable { return reader.next(); });
  }
};

bool has_layout_option(const EdgeListOptions& options) {
  return !options.columns.empty() || options.header || options.skip_lines > 0 || options.directed || options.adjacency;
}

}  // namespace

Rdd<Edge> read_edge_list(const Context& ctx, const std::string& path, const EdgeListOptions& options, CallSite site) {
  const std::vector<InputFile> files = list_files(path);
  EdgeListOptions resolved = options;
  if (resolved.partitions == 0) resolved.partitions = ctx.options().partitions;
  for (const InputFile& file : files) {
    const detail::FileFormat format = detail::identify_format(file);
    if (format == detail::FileFormat::matrix_market) {
      if (has_layout_option(options)) {
        throw InputError(file.path +
                         " is a Matrix Market file, to which --columns, --header, --skip-lines, --directed and "
                         "--adjacency do not apply");
      }
      return table::read_matrix_market_edges(ctx, files, resolved.partitions, site);
    }
    if (format != detail::FileFormat::text) detail::reject_format(file, "an edge list");
  }
  return ctx.source(EdgeListSource{detail::plan_edge_list(files, resolved)}, "edge_list", site);
}

Rdd<Edge> Context::edge_list(const std::string& path, std::optional<std::int64_t> partitions, CallSite site) const {
  return read_edge_list(*this, path, {.partitions = choose_partitions(partitions, 0)}, site);
}

}  // namespace rekindle
