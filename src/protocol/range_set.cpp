#include "protocol/range_set.hpp"

namespace rekindle::detail {

void RangeSet::insert_before_last(PartitionRange range) {
  const auto first = std::ranges::lower_bound(ranges_, range.begin, {}, &PartitionRange::end);
  const auto last = std::ranges::upper_bound(ranges_, range.end, {}, &PartitionRange::begin);
  if (first == last) {
    ranges_.insert(first, range);
    return;
  }
  *first = {std::min(first->begin, range.begin), std::max(last[-1].end, range.end)};
  ranges_.erase(first + 1, last);
}

void RangeSet::insert(const RangeSet& other) {
  for (const PartitionRange range : other) insert(range);
}

void RangeSet::erase_overlapping(PartitionRange range) {
  const std::span overlapping = find_overlapping(ranges_, range);
  if (overlapping.empty()) return;
  const PartitionRange before{overlapping.front().begin, range.begin};
  const PartitionRange after{range.end, overlapping.back().end};
  auto position = ranges_.begin() + (overlapping.data() - ranges_.data());
  position = ranges_.erase(position, position + std::ssize(overlapping));
  if (after.begin < after.end) position = ranges_.insert(position, after);
  if (before.begin < before.end) ranges_.insert(position, before);
}

void RangeSet::erase(const RangeSet& other) {
  for (const PartitionRange range : other) erase(range);
}

std::size_t RangeSet::count_elements() const {
  std::size_t count = 0;
  for (const PartitionRange range : ranges_) count += range.size();
  return count;
}

RangeSet RangeSet::get_intersection(PartitionRange range) const {
  RangeSet intersection;
  for (const PartitionRange overlapping : find_overlapping(ranges_, range))
    intersection.insert(intersect(overlapping, range));
  return intersection;
}

RangeSet make_range_set(std::vector<PartitionRange> ranges) {
  std::ranges::sort(ranges, {}, &PartitionRange::begin);
  RangeSet set;
  for (const PartitionRange range : ranges) set.insert(range);
  return set;
}

}  // namespace rekindle::detail
