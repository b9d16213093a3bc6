#include <rekindle/detail/io/binary_io.hpp>
#include <rekindle/rdd.hpp>

#include "io/text/line_reader.hpp"

namespace rekindle {
namespace {

enum class FileContent { text, binary };

/// Each record is the path and the content of one file.
struct WholeFileSource {
  using Record = std::pair<std::string, std::string>;
  static constexpr bool checks_input = true;
  std::vector<std::vector<InputFile>> files_by_partition;
  FileContent content_type = FileContent::text;

  std::size_t partitions() const { return files_by_partition.size(); }
  CursorPtr<Record> open(std::size_t partition) const {
    return detail::make_cursor<Record>([this, files = std::span(files_by_partition[partition]), content = std::string(),
                                        record = View<Record>()]() mutable {
      if (files.empty()) return std::span<const View<Record>>();
      const InputFile& file = files.front();
      files = files.subspan(1);
      if (content_type == FileContent::text) {
        content = detail::read_text(file);
      } else {
        content.resize(file.size_bytes);
        detail::read_bytes(file, 0, content.data(), content.size());
      }
      record = {file.path, content};
      return std::span<const View<Record>>(&record, 1);
    });
  }
};

/// Groups consecutive files into partitions of similar cost. The cost of a file is its size plus a constant for
/// opening.
WholeFileSource plan_whole_files(const Context& ctx, const std::string& path,
                                 std::optional<std::int64_t> requested_partitions, FileContent content_type) {
  constexpr std::uint64_t open_cost_bytes = 4096;
  std::vector<InputFile> files = list_files(path);
  const std::uint64_t total_cost = detail::compute_total_bytes(files) + files.size() * open_cost_bytes;
  const std::size_t default_count = detail::uses_legacy_partition_counts()
                                        ? default_partitions(total_cost)
                                        : detail::compute_element_partitions(files.size(), total_cost);
  const std::size_t partition_count = ctx.choose_partitions(requested_partitions, default_count);
  WholeFileSource source{{}, content_type};
  std::uint64_t planned_cost = 0;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::size_t planned_count = source.partitions();
    if (planned_cost >= slice_start(total_cost, planned_count, partition_count) ||
        files.size() - index <= partition_count - planned_count) {
      source.files_by_partition.emplace_back();
    }
    planned_cost += files[index].size_bytes + open_cost_bytes;
    source.files_by_partition.back().push_back(std::move(files[index]));
  }
  return source;
}

}  // namespace

Rdd<WholeFileSource::Record> Context::whole_text_files(const std::string& path, std::optional<std::int64_t> partitions,
                                                       CallSite site) const {
  return source(plan_whole_files(*this, path, partitions, FileContent::text), "whole_text_files", site);
}

Rdd<WholeFileSource::Record> Context::binary_files(const std::string& path, std::optional<std::int64_t> partitions,
                                                   CallSite site) const {
  return source(plan_whole_files(*this, path, partitions, FileContent::binary), "binary_files", site);
}

}  // namespace rekindle
