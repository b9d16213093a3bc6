#include "scheduler/location_map.hpp"

namespace rekindle::detail {

void LocationMap::append(Segment segment) {
  if (segment.workers.empty()) return;
  stored_count_ += segment.range.size();
  Segment* last = segments_.empty() ? nullptr : &segments_.back();
  if (last != nullptr && last->range.end == segment.range.begin && last->primary == segment.primary &&
      last->workers == segment.workers) {
    last->range.end = segment.range.end;
  } else {
    segments_.push_back(std::move(segment));
  }
}

void LocationMap::add(std::span<const Assignment> locations) {
  if (locations.empty()) return;
  const auto overlap = [](const Assignment& left, const Assignment& right) {
    return left.range.end > right.range.begin;
  };
  if (segments_.empty() && std::ranges::adjacent_find(locations, overlap) == locations.end()) {
    segments_.reserve(locations.size());
    for (const Assignment& location : locations)
      append({location.range, location.worker, make_unit_range(location.worker)});
    return;
  }

  if (std::ranges::equal(segments_, locations, {}, &Segment::range, &Assignment::range)) {
    for (std::size_t i = 0; i < locations.size(); ++i)
      segments_[i].workers.insert(make_unit_range(locations[i].worker));
    return;
  }

  // Cuts all ranges at each other's boundaries.
  std::vector<PartitionId> boundaries;
  boundaries.reserve(2 * (segments_.size() + locations.size()));
  for (const Segment& segment : segments_)
    boundaries.insert(boundaries.end(), {segment.range.begin, segment.range.end});
  const std::ptrdiff_t old_count = std::ssize(boundaries);
  for (const Assignment& location : locations)
    boundaries.insert(boundaries.end(), {location.range.begin, location.range.end});
  std::stable_sort(boundaries.begin() + old_count, boundaries.end());
  std::ranges::inplace_merge(boundaries, boundaries.begin() + old_count);
  boundaries.erase(std::ranges::unique(boundaries).begin(), boundaries.end());

  std::vector<Segment> parts(boundaries.size() - 1);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i].range = {boundaries[i], boundaries[i + 1]};
  auto next_part = parts.begin();
  for (const Segment& segment : std::exchange(segments_, {})) {
    for (; next_part != parts.end() && next_part->range.begin < segment.range.end; ++next_part) {
      if (segment.range.contains(next_part->range)) *next_part = {next_part->range, segment.primary, segment.workers};
    }
  }
  for (const Assignment& location : locations) {
    for (Segment& part : find_overlapping(parts, location.range, &Segment::range)) {
      if (part.workers.empty()) part.primary = location.worker;
      part.workers.insert(make_unit_range(location.worker));
    }
  }
  stored_count_ = 0;
  segments_.reserve(parts.size());
  for (Segment& part : parts) append(std::move(part));
}

bool LocationMap::remove_worker(WorkerId worker) {
  const std::size_t previous_count = std::exchange(stored_count_, 0);
  for (Segment& segment : std::exchange(segments_, {})) {
    segment.workers.erase(make_unit_range(worker));
    if (segment.primary == worker && !segment.workers.empty())
      segment.primary = static_cast<WorkerId>(segment.workers.get_bounds().begin);
    append(std::move(segment));
  }
  return stored_count_ < previous_count;
}

RangeSet LocationMap::find_missing(PartitionRange range, WorkerId worker) const {
  RangeSet missing;
  PartitionId position = range.begin;
  for (const Segment& segment : find_segments(range)) {
    if (worker != no_worker && !segment.workers.contains(make_unit_range(worker))) continue;
    if (position < segment.range.begin) missing.insert({position, segment.range.begin});
    position = segment.range.end;
  }
  if (position < range.end) missing.insert({position, range.end});
  return missing;
}

bool LocationMap::contains_all(std::span<const Assignment> locations) const {
  auto segment = segments_.begin();
  for (const auto& [worker, range, source] : locations) {
    for (PartitionId position = range.begin; position < range.end; position = segment->range.end) {
      while (segment != segments_.end() && segment->range.end <= position) ++segment;
      if (segment == segments_.end() || segment->range.begin > position) return false;
      if (segment->primary != worker && !segment->workers.contains(make_unit_range(worker))) return false;
    }
  }
  return true;
}

}  // namespace rekindle::detail
