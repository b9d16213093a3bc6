#pragma once

#include <rekindle/detail/execution/part_target.hpp>
#include <rekindle/detail/io/output.hpp>
#include <rekindle/detail/operators/nodes.hpp>

// Saving an RDD as a directory of part files.
namespace rekindle::detail {

/// Whether the small partitions of `node` may share a part file, and its empty ones be skipped by `pipe`. That needs a
/// large partition count that neither `--partitions` nor a custom partitioner has set.
bool may_merge_partitions(const NodePtr& node);

/// Ends the task that has written partition `partition` to `file`, and returns its result.
Block finish_part(PartWriter& file, PartitionId partition, const PartTarget& target);

enum class PartFormat { text, objects };

/// Runs the node that `add_writer` adds to `parent`, whose tasks end with `finish_part`, and commits the directory
/// `path`. Consecutive inline parts become one file.
void save_part_files(const NodePtr& parent, const std::string& path, PartFormat format,
                     FunctionRef<NodePtr(const PartTarget&)> add_writer);

/// `Spec` is constructed from a `PartTarget`, and writes one part in `Spec::format`.
template <class Spec>
void save_impl(const char* name, CallSite site, const NodePtr& parent, const std::string& path) {
  save_part_files(parent, path, Spec::format,
                  [&](const PartTarget& target) { return add_narrow_node(name, site, parent, Spec{target}); });
}

}  // namespace rekindle::detail
