#pragma once

#include "worker/catalog.hpp"

namespace rekindle::detail {

/// A slice of map output, and the first partition of the task that wrote it.
struct ShuffleBlock {
  PartitionId map = 0;
  Slice slice;
};

/// Stores `partitions` of the shuffled node `node_id`, with the slices sorted by bucket and then by map partition.
/// All buckets in `shuffle_blocks` must belong to those partitions.
void store_shuffled_blocks(Catalog& catalog, NodeId node_id, const RangeSet& partitions,
                           std::uint32_t buckets_per_partition, std::vector<ShuffleBlock> shuffle_blocks);

/// Makes a page of each payload, without a copy.
Block to_block(std::vector<Payload> payloads);

}  // namespace rekindle::detail
