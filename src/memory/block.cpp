#include <rekindle/detail/memory/batch.hpp>

#include "memory/memory.hpp"

namespace rekindle::detail {
namespace {

/// Starts at 128 bytes, so that a small partition uses little memory.
std::size_t compute_next_capacity(std::size_t previous, std::size_t limit) {
  return std::clamp<std::size_t>(previous * 8, 128, limit);
}

/// A page is at most half as large as the block before it, which bounds the unused part of a partition of a few MB.
std::size_t compute_page_limit(const Block& block) {
  constexpr std::size_t max_counted_slices = 64;
  if (block.size() > max_counted_slices) return max_page_bytes;
  return std::clamp(std::bit_floor(count_block_bytes(block) / 2), 2 * max_slice_bytes, max_page_bytes);
}

}  // namespace

std::uint64_t count_block_bytes(const Block& block) {
  std::uint64_t total = 0;
  for (const Slice& slice : block) total += slice.size_bytes;
  return total;
}

std::uint64_t count_block_records(const Block& block) {
  std::uint64_t total = 0;
  for (const Slice& slice : block) total += slice.records;
  return total;
}

void append(Block& destination, Block source) {
  if (destination.empty()) {
    destination = std::move(source);
  } else {
    std::ranges::move(source, std::back_inserter(destination));
  }
}

void sort_by_bucket(Block& block) {
  if (!std::ranges::is_sorted(block, {}, &Slice::bucket)) std::ranges::stable_sort(block, {}, &Slice::bucket);
}

std::vector<Block> split_by_bucket(Block block, std::size_t count) {
  std::vector<Block> blocks(count);
  if (count == 1) {
    blocks[0] = std::move(block);
  } else {
    for (Slice& slice : block) blocks[slice.bucket % count].push_back(std::move(slice));
  }
  return blocks;
}

Block remove_first_records(Block& block, std::uint64_t count, SkipRecords skip) {
  Block removed;
  auto slice = block.begin();
  for (; count > 0 && slice->records <= count; ++slice) count -= removed.emplace_back(std::move(*slice)).records;
  if (count > 0) {
    const auto bytes = pin(*slice);
    Slice& prefix = removed.emplace_back(*slice);
    prefix.records = static_cast<std::uint32_t>(count);
    prefix.size_bytes = static_cast<std::uint64_t>(skip(bytes.get(), count) - bytes.get());
    slice->records -= prefix.records;
    slice->offset += prefix.size_bytes;
    slice->size_bytes -= prefix.size_bytes;
  }
  block.erase(block.begin(), slice);
  return removed;
}

std::shared_ptr<const char> pin(const Slice& slice) { return slice.page->pin(slice.offset, slice.size_bytes); }

void BlockWriter::end_slice() {
  if (records_ > 0) {
    const auto size = static_cast<std::uint64_t>(position_ - slice_start_);
    block_.push_back({nullptr, static_cast<std::uint64_t>(slice_start_ - buffer_.get()), size, records_, bucket_,
                      size == records_ * largest_row_bytes_});
  }
  largest_row_bytes_ = 0;
  records_ = 0;
  slice_start_ = limit_ = position_;
}

void BlockWriter::seal_page() {
  if (sealed_slices_ < block_.size()) {
    const auto used = static_cast<std::uint64_t>(position_ - buffer_.get());
    const auto page = Page::seal(std::move(buffer_), used);
    for (; sealed_slices_ < block_.size(); ++sealed_slices_) block_[sealed_slices_].page = page;
  }
  buffer_.reset();
  slice_start_ = limit_ = position_ = nullptr;
}

void BlockWriter::start_slice(std::size_t size) {
  // The first slice moves to larger pages as it grows, so that a small partition is one contiguous batch.
  if (const auto used = static_cast<std::size_t>(position_ - slice_start_);
      block_.empty() && records_ > 0 && records_ < max_slice_records && used + size <= max_slice_bytes) {
    capacity_ = std::max(used + size + 1, compute_next_capacity(capacity_, max_page_bytes));
    Buffer larger = allocate_(capacity_);
    std::memcpy(larger.get(), slice_start_, used);
    buffer_ = std::move(larger);
    slice_start_ = buffer_.get();
    position_ = slice_start_ + used;
    limit_ = slice_start_ + std::min(capacity_, max_slice_bytes + 1);
    return;
  }
  end_slice();
  if (!buffer_ || size >= capacity_ - static_cast<std::size_t>(position_ - buffer_.get())) {
    seal_page();
    capacity_ = std::max(size + 1, compute_next_capacity(capacity_, compute_page_limit(block_)));
    buffer_ = allocate_(capacity_);
    slice_start_ = position_ = buffer_.get();
  }
  limit_ =
      position_ + std::min<std::size_t>(buffer_.get() + capacity_ - position_, std::max(size, max_slice_bytes) + 1);
}

void BlockWriter::add_flat(const char* records, std::size_t count, std::size_t size) {
  while (count > 0) {
    char* destination = reserve(size);
    const std::size_t extra_count =
        std::min<std::size_t>({count - 1, (limit_ - position_ - 1) / size, max_slice_records - records_});
    std::memcpy(destination, records, (1 + extra_count) * size);
    position_ += extra_count * size;
    records_ += extra_count;
    records += (1 + extra_count) * size;
    count -= 1 + extra_count;
  }
}

void BlockWriter::set_bucket(std::uint32_t bucket) {
  end_slice();
  bucket_ = bucket;
}

Block BlockWriter::finish() {
  end_slice();
  // A last page that is mostly empty would waste its capacity for as long as the block is kept.
  if (const auto used = static_cast<std::size_t>(position_ - buffer_.get());
      buffer_ && capacity_ > 4096 && used < (block_.size() == 1 ? capacity_ / 4 * 3 : capacity_ / 4)) {
    Buffer exact = allocate_(used);
    std::memcpy(exact.get(), buffer_.get(), used);
    buffer_ = std::move(exact);
    position_ = buffer_.get() + used;
  }
  seal_page();
  sealed_slices_ = capacity_ = 0;
  return std::exchange(block_, {});
}

void Arena::grow(std::size_t size) {
  const std::size_t capacity = std::max(size, compute_next_capacity(size_bytes_, max_slice_bytes));
  position_ = chunks_.emplace_back(allocate_buffer(capacity)).get();
  limit_ = position_ + capacity;
}

void Arena::clear() {
  size_bytes_ = 0;
  if (chunks_.empty()) return;
  chunks_.erase(chunks_.begin(), chunks_.end() - 1);
  position_ = chunks_.back().get();
}

}  // namespace rekindle::detail
