#include "worker/shuffled_blocks.hpp"

#include <cassert>

#include "memory/memory.hpp"

namespace rekindle::detail {

void store_shuffled_blocks(Catalog& catalog, NodeId node_id, const RangeSet& partitions,
                           std::uint32_t buckets_per_partition, std::vector<ShuffleBlock> shuffle_blocks) {
  std::vector<std::pair<std::uint64_t, ShuffleBlock*>> sorted;
  sorted.reserve(shuffle_blocks.size());
  for (ShuffleBlock& block : shuffle_blocks)
    sorted.emplace_back(std::uint64_t{block.slice.bucket} << 32 | block.map, &block);
  // The input is a concatenation of sorted runs, on which a merge sort is fastest.
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return entry.first; });

  auto next = sorted.begin();
  for (const PartitionRange range : partitions) {
    Catalog::Entries entries;
    entries.reserve(range.size());
    for (PartitionId partition = range.begin; partition < range.end; ++partition) {
      const std::uint64_t end_key = std::uint64_t{partition + 1} * buckets_per_partition << 32;
      const auto end = std::find_if(next, sorted.end(), [&](const auto& entry) { return entry.first >= end_key; });
      Block block;
      block.reserve(end - next);
      for (; next != end; ++next) block.push_back(std::move(next->second->slice));
      entries.emplace_back(partition, StoredBlock{std::move(block)});
    }
    catalog.replace(node_id, range, std::move(entries));
  }
  assert(next == sorted.end());
}

Block to_block(std::vector<Payload> payloads) {
  Block block;
  block.reserve(payloads.size());
  for (const auto& [bytes, records, bucket] : payloads) {
    block.push_back({Page::seal(Buffer(bytes.data, const_cast<char*>(bytes.data.get())), bytes.size), 0, bytes.size,
                     static_cast<std::uint32_t>(records), bucket});
  }
  return block;
}

}  // namespace rekindle::detail
