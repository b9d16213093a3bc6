#pragma once

#include "protocol/protocol.hpp"

namespace rekindle::detail {

/// The workers that store each partition of a node. Its size depends on the number of ranges, not of partitions.
class LocationMap {
 public:
  /// Consecutive partitions that are on the same workers.
  struct Segment {
    PartitionRange range;
    /// The worker that has had them for longest.
    WorkerId primary = no_worker;
    /// Includes `primary`.
    RangeSet workers = {};
  };

  /// Records that each worker stores its range.
  void add(std::span<const Assignment> locations);
  /// Returns whether the last replica of some partition was lost.
  bool remove_worker(WorkerId worker);

  bool empty() const { return segments_.empty(); }
  std::size_t get_stored_count() const { return stored_count_; }
  /// Disjoint and sorted.
  std::span<const Segment> get_segments() const { return segments_; }
  /// The first and the last may extend beyond `range`.
  std::span<const Segment> find_segments(PartitionRange range) const {
    return find_overlapping(segments_, range, &Segment::range);
  }
  /// The partitions of `range` that are not on `worker`, or on no worker at all if that is `no_worker`.
  RangeSet find_missing(PartitionRange range, WorkerId worker = no_worker) const;
  bool contains(PartitionRange range, WorkerId worker = no_worker) const { return find_missing(range, worker).empty(); }
  /// Whether each worker stores its range. `locations` must be disjoint and sorted by range.
  bool contains_all(std::span<const Assignment> locations) const;

 private:
  /// Appends `segment`, or extends the last one by it.
  void append(Segment segment);

  std::vector<Segment> segments_;
  std::size_t stored_count_ = 0;
};

}  // namespace rekindle::detail
