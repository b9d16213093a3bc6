#include "io/edge_list/edge_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <rekindle/error.hpp>

#include "io/edge_list/edge_fields.hpp"
#include "io/text/line_scanner.hpp"
#include "io/text/text_plan.hpp"

namespace rekindle::detail {
namespace {

/// The number of lines that start in `split`, up to `max_count`.
std::uint64_t count_lines_up_to(const FileSplit& split, std::uint64_t max_count) {
  table::LineScanner lines(split, 0);
  for (std::string_view line; lines.get_line_count() < max_count && lines.read_line(line);) {
  }
  return lines.get_line_count();
}

/// A vertex without edges cannot be part of a list of edges, and dropping it would change the graph.
void check_no_isolated_vertex(const std::vector<InputFile>& files, const std::vector<EdgeFormat>& formats) {
  std::map<std::uint64_t, LineLocation> sinks;
  EdgeFields fields;
  const auto for_each_line = [&](auto visit) {
    for (std::size_t index = 0; index < files.size(); ++index) {
      table::LineScanner lines(make_whole_file_split(files[index]), formats[index].preamble_lines);
      for (std::string_view line; lines.read_line(line);) {
        if (get_edge_comment(line)) continue;
        split_edge_fields(line, formats[index].separator, fields);
        visit(files[index], lines.get_line_count());
      }
    }
  };
  for_each_line([&](const InputFile& file, std::uint64_t line_number) {
    const auto id = fields.size() == 1 ? parse_vertex_id(fields[0]) : std::nullopt;
    if (id) sinks.emplace(*id, LineLocation{file.path, line_number});
  });
  if (sinks.empty()) return;
  for_each_line([&](const InputFile&, std::uint64_t) {
    if (fields.size() < 2) return;
    for (const std::string_view field : fields) {
      if (const auto id = parse_vertex_id(field)) sinks.erase(*id);
    }
  });
  if (sinks.empty()) return;
  throw InputError(fmt::format(
      "{}: vertex {} has no edges, so a list of edges cannot represent it; remove this line to omit the vertex",
      sinks.begin()->second.to_string(), sinks.begin()->first));
}

}  // namespace

std::vector<std::vector<EdgeSplit>> plan_edge_list(const std::vector<InputFile>& files,
                                                   const EdgeListOptions& options) {
  std::vector<InputFile> nonempty_files;
  std::vector<EdgeFormat> formats;
  for (const InputFile& file : files) {
    if (file.size_bytes == 0) continue;
    nonempty_files.push_back(file);
    formats.push_back(detect_edge_format(file, options));
  }
  if (options.adjacency) check_no_isolated_vertex(nonempty_files, formats);

  std::vector<std::vector<EdgeSplit>> partitions;
  std::size_t file_count = 0;
  EdgeFormat format;
  for (const FilePartition& partition : plan_text_partitions(nonempty_files, options.partitions)) {
    std::vector<EdgeSplit>& splits = partitions.emplace_back();
    for (const FileSplit& split : partition.splits) {
      if (split.begin == 0) format = formats[file_count++];
      splits.push_back({split, format});
      if (format.preamble_lines > 0 && split.end < split.file.size_bytes) {
        format.preamble_lines -= count_lines_up_to(split, format.preamble_lines);
      }
    }
  }
  return partitions;
}

}  // namespace rekindle::detail
