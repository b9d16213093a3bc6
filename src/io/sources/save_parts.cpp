#include <algorithm>
#include <rekindle/context.hpp>
#include <rekindle/detail/io/binary_io.hpp>
#include <rekindle/detail/operators/save_parts.hpp>

namespace rekindle::detail {
namespace {

/// A partition and its content.
using InlinePart = std::pair<PartitionId, std::string>;

/// Writes each run of consecutive inline parts as the part of its first partition.
class InlinePartMerger {
 public:
  InlinePartMerger(OutputDirectory& directory, PartFormat format, std::size_t partition_count)
      : directory_(directory), format_(format), partition_count_(partition_count) {}

  /// Call in ascending order of `partition`.
  void add(PartitionId partition, std::string_view content) {
    if (partition != first_partition_ + contents_.size()) write_run();
    if (contents_.empty()) first_partition_ = partition;
    contents_.emplace_back(content);
  }

  void commit() {
    write_run();
    directory_.commit(partition_count_, omitted_partitions_);
  }

 private:
  void write_run() {
    // An output without records keeps one file, so that the pattern part-* matches.
    const bool needs_file = !contents_.empty() && (contents_.size() == partition_count_ ||
                                                   !std::ranges::all_of(contents_, &std::string::empty));
    if (needs_file) {
      PartWriter file(directory_.get_staging_path(), first_partition_);
      if (format_ == PartFormat::objects) write_object_bundle_header(file, contents_);
      for (const std::string& content : contents_) file.write(content);
      file.finish();
    }
    for (std::size_t index = needs_file ? 1 : 0; index < contents_.size(); ++index)
      omitted_partitions_.push_back(first_partition_ + index);
    contents_.clear();
  }

  OutputDirectory& directory_;
  PartFormat format_;
  std::size_t partition_count_;
  std::size_t first_partition_ = 0;
  std::vector<std::string> contents_;
  std::vector<std::size_t> omitted_partitions_;
};

}  // namespace

bool may_merge_partitions(const NodePtr& node) {
  const bool has_user_partitioner = node->partitioning.custom && !node->partitioning.identity.starts_with("sort ");
  return compute_inline_limit(node->partitions) > 0 && !has_user_partitioner &&
         get_context(node).options().partitions == 0 && !uses_legacy_partition_counts();
}

Block finish_part(PartWriter& file, PartitionId partition, const PartTarget& target) {
  BlockWriter result;
  if (const auto content = file.get_content_below(target.inline_limit_bytes)) {
    result.add<InlinePart>(View<InlinePart>(partition, *content));
  } else {
    file.finish();
  }
  return result.finish();
}

void save_part_files(const NodePtr& parent, const std::string& path, PartFormat format,
                     FunctionRef<NodePtr(const PartTarget&)> add_writer) {
  OutputDirectory directory(path);
  const std::uint64_t inline_limit = may_merge_partitions(parent) ? compute_inline_limit(parent->partitions) : 0;
  const NodePtr writer = add_writer({directory.get_staging_path(), inline_limit});
  InlinePartMerger merger(directory, format, writer->partitions);
  run_node(writer, make_partition_range(0, writer->partitions), [&](const Payload& result) {
    for_each_encoded<InlinePart>(result.bytes.data.get(), result.records,
                                 [&](const View<InlinePart>& part) { merger.add(part.first, part.second); });
  });
  merger.commit();
}

}  // namespace rekindle::detail
