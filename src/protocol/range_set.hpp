#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <rekindle/detail/execution/lineage.hpp>
#include <span>

namespace rekindle::detail {

inline PartitionRange intersect(PartitionRange left, PartitionRange right) {
  const PartitionId begin = std::max(left.begin, right.begin);
  return {begin, std::max(begin, std::min(left.end, right.end))};
}

/// The range that holds only `index`, which is a partition, a worker or a position in the tree of ranks.
inline PartitionRange make_unit_range(std::integral auto index) {
  return {static_cast<PartitionId>(index), static_cast<PartitionId>(index) + 1};
}

/// Slice `index` of `range`, which is divided into `slice_count` slices of near-equal size.
inline PartitionRange get_even_slice(PartitionRange range, std::uint64_t index, std::uint64_t slice_count) {
  return {range.begin + static_cast<PartitionId>(range.size() * index / slice_count),
          range.begin + static_cast<PartitionId>(range.size() * (index + 1) / slice_count)};
}

/// The elements of `items` whose ranges overlap `range`. Those ranges must be disjoint and sorted.
template <class Items, class GetRange = std::identity>
auto find_overlapping(Items& items, PartitionRange range, GetRange get_range = {}) {
  const auto ends_before = [&](const auto& item) { return std::invoke(get_range, item).end <= range.begin; };
  const auto begins_inside = [&](const auto& item) { return std::invoke(get_range, item).begin < range.end; };
  const std::span all(items.data(), range.empty() ? 0 : items.size());
  const auto first = std::ranges::partition_point(all, ends_before);
  return std::span(first, std::partition_point(first, all.end(), begins_inside));
}

/// A set of partitions, workers or positions, as sorted ranges that are neither empty nor adjacent.
class RangeSet {
 public:
  using Ranges = boost::container::small_vector<PartitionRange, 2>;

  RangeSet() = default;
  RangeSet(PartitionRange range) { insert(range); }
  /// `ranges` must be those of another set.
  explicit RangeSet(Ranges ranges) : ranges_(std::move(ranges)) {}

  /// Takes constant time if `range` does not begin before the last range.
  void insert(PartitionRange range) {
    if (range.empty()) return;
    if (ranges_.empty() || range.begin > ranges_.back().end) return ranges_.push_back(range);
    if (range.begin < ranges_.back().begin) return insert_before_last(range);
    ranges_.back().end = std::max(ranges_.back().end, range.end);
  }
  void insert(const RangeSet& other);
  void erase(PartitionRange range) {
    if (ranges_.size() == 1 && ranges_[0] == range) return ranges_.clear();
    erase_overlapping(range);
  }
  void erase(const RangeSet& other);

  bool empty() const { return ranges_.empty(); }
  /// The number of elements.
  std::size_t count_elements() const;
  bool contains(PartitionRange range) const {
    const auto first = std::ranges::lower_bound(ranges_, range.end, {}, &PartitionRange::end);
    return range.empty() || (first != ranges_.end() && first->begin <= range.begin);
  }
  bool overlaps(PartitionRange range) const { return !find_overlapping(ranges_, range).empty(); }
  RangeSet get_intersection(PartitionRange range) const;
  /// The smallest range that contains the set, which must not be empty.
  PartitionRange get_bounds() const { return {ranges_.front().begin, ranges_.back().end}; }

  std::span<const PartitionRange> get_ranges() const { return {ranges_.data(), ranges_.size()}; }
  auto begin() const { return get_ranges().begin(); }
  auto end() const { return get_ranges().end(); }
  template <class Visit>
  void for_each_element(Visit visit) const {
    for (const PartitionRange range : ranges_) {
      for (PartitionId element = range.begin; element < range.end; ++element) visit(element);
    }
  }
  bool operator==(const RangeSet&) const = default;

 private:
  void insert_before_last(PartitionRange range);
  void erase_overlapping(PartitionRange range);

  Ranges ranges_;
};

/// The union of `ranges`, which may overlap and be in any order.
RangeSet make_range_set(std::vector<PartitionRange> ranges);

}  // namespace rekindle::detail
