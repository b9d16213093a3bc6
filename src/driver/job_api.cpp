#include <rekindle/partitioning.hpp>

#include "driver/driver.hpp"

namespace rekindle::detail {
namespace {

/// The driver merges the subtrees of a reduction only up to about this size in all, which is quicker than a further
/// job.
constexpr std::uint64_t max_driver_merge_bytes = 2 << 20;
/// The number of workers whose subtrees one task merges. A power of two, so that its range is a subtree too.
constexpr PartitionId merge_fan_in = 8;

/// As `Driver::run_job`, and merges the job's accumulator updates whether or not it succeeds.
bool run_job(Driver& driver, NodeId node_id, PartitionRange partitions,
             const std::function<void(const Payload&)>& receive, std::size_t kept_bytes_per_record,
             std::uint64_t max_result_bytes = ~std::uint64_t{0}) {
  bool has_all_results = false;
  try {
    has_all_results = driver.run_job(node_id, partitions, receive, kept_bytes_per_record, max_result_bytes);
  } catch (...) {
    driver.nodes().accumulators().end_job();
    throw;
  }
  driver.nodes().accumulators().end_job();
  return has_all_results;
}

}  // namespace

void run_node(const NodePtr& node, PartitionRange partitions, const std::function<void(const Payload&)>& receive,
              std::size_t kept_bytes_per_record) {
  const DriverLock driver(node->driver);
  run_job(*driver, node->id, partitions, receive, kept_bytes_per_record);
}

PartitionId get_tree_size(const NodePtr& node) { return uses_legacy_partition_counts() ? 0 : node->partitions; }

PartialResults run_reduction(const NodePtr& leaves, CallSite site, const MakeMergeCode& make_merge_code) {
  const DriverLock driver(leaves->driver);
  PartialResults results{get_tree_size(leaves)};
  const std::function<void(const Payload&)> receive = [&](const Payload& subtree) {
    results.subtrees.push_back(subtree);
  };
  if (run_job(*driver, leaves->id, {0, leaves->partitions}, receive, 0, max_driver_merge_bytes)) return results;

  results = {1};
  PartitionId partition_count = 1;
  while (std::size_t{partition_count} * merge_fan_in <
         std::min<std::size_t>(driver->get_worker_count(), get_tree_size(leaves)))
    partition_count *= merge_fan_in;
  NodePtr merged = leaves;
  for (; partition_count > 0; partition_count /= merge_fan_in) {
    merged = add_node({.name = "merge results",
                       .site = site,
                       .partitions = partition_count,
                       .inputs = {{merged, {Mapping::grouped, merged->partitions, partition_count}}},
                       .code = make_merge_code(get_tree_size(merged), partition_count),
                       .kind = NodeKind::partial_results});
    driver->graph().at(merged->id).is_pure = driver->graph().at(leaves->id).is_pure;
  }
  run_job(*driver, merged->id, {0, 1}, receive, 1);
  return results;
}

}  // namespace rekindle::detail
