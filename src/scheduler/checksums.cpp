#include "scheduler/checksums.hpp"

#include <cassert>

namespace rekindle::detail {

RangeSet Checksums::expand(const RangeSet& partitions) const {
  RangeSet expanded;
  for (PartitionRange range : partitions) {
    if (const std::span originals = find_originals(range); !originals.empty())
      range = {std::min(range.begin, originals.front().range.begin), std::max(range.end, originals.back().range.end)};
    expanded.insert(range);
  }
  return expanded;
}

std::optional<PartitionRange> Checksums::record_or_verify(std::vector<RangeChecksum> computed) {
  if (originals_.empty()) {
    originals_ = std::move(computed);
    return std::nullopt;
  }
  for (const RangeChecksum& original : originals_) {
    RangeChecksum total;
    std::size_t partition_count = 0;
    for (const RangeChecksum& part : find_overlapping(computed, original.range, &RangeChecksum::range)) {
      assert(original.range.contains(part.range));
      partition_count += part.range.size();
      total.checksum += part.checksum;
      total.record_count += part.record_count;
    }
    if (partition_count < original.range.size()) continue;
    const bool are_comparable = total.checksum != 0 && original.checksum != 0;
    if (total.record_count != original.record_count || (are_comparable && total.checksum != original.checksum))
      return original.range;
  }
  std::erase_if(computed, [&](const RangeChecksum& part) { return overlaps(part.range); });
  const auto first_added = originals_.insert(originals_.end(), computed.begin(), computed.end());
  std::ranges::inplace_merge(originals_, first_added, {}, [](const RangeChecksum& part) { return part.range.begin; });
  return std::nullopt;
}

}  // namespace rekindle::detail
