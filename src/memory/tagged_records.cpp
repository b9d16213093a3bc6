#include "memory/tagged_records.hpp"

#include "memory/memory.hpp"

namespace rekindle::detail {
namespace {

/// A run is the consecutive slices of one group that are sorted at once. Both passes over it should hit the cache.
constexpr std::uint64_t max_tagged_run_bytes = 1 << 20;

using PinnedSlices = std::vector<std::pair<std::shared_ptr<const char>, std::uint32_t>>;

template <class Visit>
void for_each_tagged_record(const PinnedSlices& run, Visit visit) {
  for (const auto& [bytes, record_count] : run) {
    const char* position = bytes.get();
    for (std::uint32_t remaining = record_count; remaining > 0; --remaining) {
      __builtin_prefetch(position + 512);
      const auto tag = load_unaligned<RecordTag>(position);
      visit(tag, position + sizeof tag);
      position += sizeof tag + tag.size_bytes;
    }
  }
}

/// A counting sort of runs into shared pages.
class TaggedRecordSorter {
 public:
  /// `total_bytes` is the size of all records that will be added, without tags.
  TaggedRecordSorter(int shift, std::uint64_t total_bytes)
      : shift_(shift), remaining_bytes_(total_bytes), extents_(std::size_t{1} << shift), positions_(extents_.size()) {}

  /// `size_bytes` excludes the tags.
  void add_run(std::uint32_t group, const PinnedSlices& run, std::uint64_t size_bytes) {
    if (!buffer_ || size_bytes > capacity_ - used_bytes_) {
      seal_page();
      capacity_ = std::max(size_bytes, std::min<std::uint64_t>(remaining_bytes_, max_page_bytes));
      buffer_ = allocate_buffer(capacity_);
    }
    remaining_bytes_ -= size_bytes;
    allocate_slices(group, measure_slices(run));
    for_each_tagged_record(run, [positions = positions_.data()](RecordTag tag, const char* record) {
      copy_bytes(std::exchange(positions[tag.index], positions[tag.index] + tag.size_bytes), record, tag.size_bytes);
    });
  }

  Block finish() {
    seal_page();
    return std::move(block_);
  }

 private:
  /// A slice that has no address yet.
  struct Extent {
    std::uint64_t size_bytes = 0;
    std::uint32_t record_count = 0;
    std::uint32_t index = 0;  ///< of its bucket within the group
  };

  /// Returns the slices that the records of `run` need, sorted by bucket.
  std::vector<Extent> measure_slices(const PinnedSlices& run) {
    std::vector<Extent> complete;
    for_each_tagged_record(run, [&complete, extents = extents_.data()](RecordTag tag, const char*) {
      Extent& extent = extents[tag.index];
      if (extent.size_bytes + tag.size_bytes > max_slice_bytes && extent.record_count > 0) [[unlikely]]
        complete.push_back(std::exchange(extent, {}));
      extent = {extent.size_bytes + tag.size_bytes, extent.record_count + 1, static_cast<std::uint32_t>(tag.index)};
    });
    const bool has_split_bucket = !complete.empty();
    for (Extent& extent : extents_) {
      if (extent.record_count > 0) complete.push_back(std::exchange(extent, {}));
    }
    if (has_split_bucket) std::ranges::stable_sort(complete, {}, &Extent::index);
    return complete;
  }

  /// Adds the slices to the page, and sets `positions_` to the start of each bucket's first one.
  void allocate_slices(std::uint32_t group, const std::vector<Extent>& extents) {
    for (std::size_t i = 0; i < extents.size(); ++i) {
      const Extent& extent = extents[i];
      if (i == 0 || extents[i - 1].index != extent.index) positions_[extent.index] = buffer_.get() + used_bytes_;
      block_.push_back({nullptr, used_bytes_, extent.size_bytes, extent.record_count, group << shift_ | extent.index});
      used_bytes_ += extent.size_bytes;
    }
  }

  void seal_page() {
    if (!buffer_) return;
    const auto page = Page::seal(std::move(buffer_), std::exchange(used_bytes_, 0));
    for (; sealed_slice_count_ < block_.size(); ++sealed_slice_count_) block_[sealed_slice_count_].page = page;
  }

  int shift_;
  std::uint64_t remaining_bytes_;
  std::vector<Extent> extents_;   ///< the open one of each bucket of a group
  std::vector<char*> positions_;  ///< where the next record of each bucket of a group is written
  Buffer buffer_;
  std::uint64_t capacity_ = 0;
  std::uint64_t used_bytes_ = 0;
  Block block_;
  std::size_t sealed_slice_count_ = 0;
};

}  // namespace

Block sort_tagged_records(Block groups, int shift) {
  TaggedRecordSorter sorter(shift, count_block_bytes(groups) - count_block_records(groups) * sizeof(RecordTag));
  PinnedSlices run;
  for (auto slice = groups.begin(); slice != groups.end(); run.clear()) {
    const std::uint32_t group = slice->bucket;
    std::uint64_t run_bytes = 0;
    std::uint64_t tag_bytes = 0;
    do {
      const Slice tagged = std::move(*slice++);
      run.emplace_back(pin(tagged), tagged.records);
      run_bytes += tagged.size_bytes;
      tag_bytes += tagged.records * sizeof(RecordTag);
    } while (slice != groups.end() && slice->bucket == group && run_bytes + slice->size_bytes <= max_tagged_run_bytes);
    sorter.add_run(group, run, run_bytes - tag_bytes);
  }
  return sorter.finish();
}

}  // namespace rekindle::detail
