#pragma once

#include <optional>

#include "protocol/range_set.hpp"

namespace rekindle::detail {

/// The totals of a range of stored partitions. Both are sums over its blocks, so the parts of a range add up to it.
struct RangeChecksum {
  PartitionRange range;
  /// 0 if the range was stored without one.
  std::uint64_t checksum = 0;
  std::uint64_t record_count = 0;
};

/// What a node's partitions were when they were first computed. A range is recomputed whole, so that it can be
/// compared.
class Checksums {
 public:
  bool empty() const { return originals_.empty(); }
  std::size_t get_heap_bytes() const { return originals_.capacity() * sizeof(RangeChecksum); }
  bool overlaps(PartitionRange range) const { return !find_originals(range).empty(); }

  /// `partitions`, and the rest of each recorded range that has one of them.
  RangeSet expand(const RangeSet& partitions) const;
  /// Calls `visit` with the parts of `range` between the boundaries of the recorded ranges.
  template <class Visit>
  void split(PartitionRange range, Visit visit) const {
    for (const RangeChecksum& original : find_originals(range)) {
      const PartitionRange inside = intersect(original.range, range);
      if (range.begin < inside.begin) visit(PartitionRange{range.begin, inside.begin});
      visit(inside);
      range.begin = inside.end;
    }
    if (!range.empty()) visit(range);
  }

  /// Records the new ranges among `computed`, and returns a recorded range whose parts now add up to other totals.
  /// `computed` is disjoint and sorted, and crosses no recorded boundary.
  std::optional<PartitionRange> record_or_verify(std::vector<RangeChecksum> computed);

 private:
  std::span<const RangeChecksum> find_originals(PartitionRange range) const {
    return find_overlapping(originals_, range, &RangeChecksum::range);
  }

  /// Disjoint and sorted.
  std::vector<RangeChecksum> originals_;
};

}  // namespace rekindle::detail
