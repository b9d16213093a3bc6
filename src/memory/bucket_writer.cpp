#include <rekindle/detail/memory/bucket_writer.hpp>

#include "memory/memory.hpp"
#include "memory/tagged_records.hpp"

namespace rekindle::detail {
namespace {

constexpr std::size_t line_bytes = 64;
/// The first page starts at this size and is reallocated as it fills, so that small shuffles fit small budgets.
constexpr std::size_t first_page_bytes = 256 << 10;
/// A page has this capacity for each bucket. If the budget does not allow that, buckets are grouped, because the
/// descriptors of smaller slices, which stay in memory when their pages spill, would take a large part of it.
constexpr std::size_t preferred_bucket_bytes = 8 << 10;
/// With more buckets, the cache lines that are being written exceed the processor's cache.
constexpr std::uint32_t max_ungrouped_buckets = 4096;

/// Holds whole records of the given size, and about half a bucket's quota of a page. An odd number of cache lines keeps
/// the buckets in different cache sets.
std::size_t compute_chunk_bytes(std::size_t page_bytes, std::size_t buckets, std::size_t record_bytes) {
  const std::size_t quota_bytes = std::clamp<std::size_t>(page_bytes / 2 / buckets, 1, max_slice_bytes / 8);
  return (round_up(quota_bytes, std::max<std::size_t>(1, record_bytes)) / line_bytes + 1) * line_bytes | line_bytes;
}

/// Copies the slices of a mostly empty buffer to one of their size, and joins those of a bucket.
Buffer compact_slices(const char* source, Block& slices, std::uint64_t size_bytes) {
  Buffer exact = allocate_buffer(size_bytes);
  sort_by_bucket(slices);
  Block joined;
  std::uint64_t offset = 0;
  for (const Slice& slice : slices) {
    if (joined.empty() || joined.back().bucket != slice.bucket ||
        joined.back().size_bytes + slice.size_bytes > max_slice_bytes) {
      joined.push_back({.offset = offset, .bucket = slice.bucket});
    }
    std::memcpy(exact.get() + offset, source + slice.offset, slice.size_bytes);
    offset += slice.size_bytes;
    joined.back().size_bytes += slice.size_bytes;
    joined.back().records += slice.records;
  }
  slices = std::move(joined);
  return exact;
}

}  // namespace

BucketWriter::BucketWriter(std::uint32_t bucket_count) {
  const std::size_t page_limit_bytes = std::max<std::size_t>(max_page_bytes, get_memory_budget_bytes() / 128);
  if (bucket_count > max_ungrouped_buckets || bucket_count * preferred_bucket_bytes > page_limit_bytes) {
    group_shift_ = std::min(compute_group_shift(bucket_count), RecordTag::index_bits);
    max_tagged_bytes_ = 2 * preferred_bucket_bytes * bucket_count;
  }
  chunks_.resize(count_groups(bucket_count, group_shift_));
  page_bytes_ = std::clamp(std::bit_floor(chunks_.size() * preferred_bucket_bytes), max_page_bytes,
                           std::bit_floor(page_limit_bytes));
}

void BucketWriter::start_page(std::size_t capacity) {
  pages_[newer_page_index_] = {allocate_buffer(capacity), capacity};
}

void BucketWriter::grow_first_page() {
  for (Chunk& open : chunks_) close(open);
  const OpenPage previous_page = std::move(pages_[newer_page_index_]);
  start_page(std::clamp(4 * previous_page.capacity, first_page_bytes, page_bytes_));
  for (const Slice& slice : previous_page.slices) {
    Chunk& moved = chunks_[slice.bucket];
    if (slice.size_bytes >= static_cast<std::size_t>(moved.limit - moved.position))
      extend_chunk(moved, slice.size_bytes);
    std::memcpy(moved.position, previous_page.buffer.get() + slice.offset, slice.size_bytes);
    moved.position += slice.size_bytes;
    moved.records += slice.records;
  }
}

void BucketWriter::extend_chunk(Chunk& chunk, std::size_t size) {
  if (stored_bytes_ > max_tagged_bytes_) flush_pages();
  const auto get_chunk_bytes = [&](std::size_t page_bytes) {
    return compute_chunk_bytes(std::min(page_bytes, page_bytes_), chunks_.size(), size);
  };
  while (get_chunk_bytes(pages_[newer_page_index_].capacity) >
         pages_[newer_page_index_].capacity - pages_[newer_page_index_].used_bytes) {
    if (pages_[newer_page_index_].capacity < page_bytes_) {
      grow_first_page();
    } else {
      rotate_pages();
      start_page(std::max(get_chunk_bytes(page_bytes_), page_bytes_));
    }
  }
  const std::size_t chunk_bytes = get_chunk_bytes(pages_[newer_page_index_].capacity);
  OpenPage& page = pages_[newer_page_index_];
  char* const free = page.buffer.get() + page.used_bytes;
  const bool is_contiguous = chunk.page == newer_page_index_ && chunk.limit == free &&
                             chunk.limit - chunk.start + chunk_bytes <= max_slice_bytes;
  if (!is_contiguous) {
    close(chunk);
    chunk = {.start = free, .position = free, .page = newer_page_index_};
  }
  chunk.limit = free + chunk_bytes;
  page.used_bytes += chunk_bytes;
}

void BucketWriter::close(Chunk& chunk) {
  if (chunk.records == 0) return;
  OpenPage& page = pages_[chunk.page];
  page.slices.push_back({.offset = static_cast<std::uint64_t>(chunk.start - page.buffer.get()),
                         .size_bytes = static_cast<std::uint64_t>(chunk.position - chunk.start),
                         .records = chunk.records,
                         .bucket = static_cast<std::uint32_t>(&chunk - chunks_.data())});
  chunk = {};
}

void BucketWriter::rotate_pages() {
  newer_page_index_ = 1 - newer_page_index_;
  if (!pages_[newer_page_index_].buffer) return;
  for (Chunk& chunk : chunks_) {
    if (chunk.page == newer_page_index_) close(chunk);
  }
  OpenPage old = std::exchange(pages_[newer_page_index_], {});
  if (old.slices.empty()) return;
  if (const std::uint64_t used = count_block_bytes(old.slices); used <= old.capacity / 2) {
    old.buffer = compact_slices(old.buffer.get(), old.slices, used);
    old.used_bytes = used;
  }
  stored_bytes_ += old.used_bytes;
  const auto page = Page::seal(std::move(old.buffer), old.used_bytes);
  for (Slice& slice : old.slices) slice.page = page;
  append(sealed_slices_, std::move(old.slices));
}

void BucketWriter::flush_pages() {
  rotate_pages();
  rotate_pages();
  stored_bytes_ = 0;
  Block slices = std::exchange(sealed_slices_, {});
  sort_by_bucket(slices);
  append(block_, group_shift_ == 0 ? std::move(slices) : sort_tagged_records(std::move(slices), group_shift_));
}

std::uint64_t BucketWriter::count_record_bytes() const {
  const std::uint64_t tag_bytes = group_shift_ == 0 ? 0 : sizeof(RecordTag);
  std::uint64_t total = count_block_bytes(block_);
  for (const Block* slices : {&sealed_slices_, &pages_[0].slices, &pages_[1].slices})
    total += count_block_bytes(*slices) - count_block_records(*slices) * tag_bytes;
  for (const Chunk& chunk : chunks_)
    total += static_cast<std::uint64_t>(chunk.position - chunk.start) - chunk.records * tag_bytes;
  return total;
}

Block BucketWriter::finish() {
  flush_pages();
  sort_by_bucket(block_);
  return std::exchange(block_, {});
}

}  // namespace rekindle::detail
