#pragma once

#include <bit>
#include <rekindle/detail/memory/block.hpp>

namespace rekindle::detail {

/// A group is a range of buckets whose indices are equal after a right shift. Returns the smallest shift that gives at
/// most 512 groups, which can be written at once without exceeding the processor's cache.
constexpr int compute_group_shift(std::uint32_t bucket_count) { return std::bit_width((bucket_count - 1) / 512); }
constexpr std::uint32_t count_groups(std::uint32_t bucket_count, int shift) {
  return ((bucket_count - 1) >> shift) + 1;
}

/// Precedes a record that is stored by group.
struct RecordTag {
  static constexpr int index_bits = 16;
  std::uint64_t index : index_bits;  ///< of the record's bucket within the group
  std::uint64_t size_bytes : 64 - index_bits;
};

/// Stores records by bucket, keeping their order within each. Every bucket fills a chunk of a shared page and then
/// takes another, so a record is written once, and at most two pages are open.
///
/// With too many buckets for that, the chunks belong to groups instead. Once those hold enough records to give each
/// bucket a slice of a useful size, each group is sorted by bucket.
class BucketWriter {
 public:
  explicit BucketWriter(std::uint32_t bucket_count);

  template <class T, class X>
  RK_INLINE void add(std::uint32_t bucket, const X& record) {
    encode_into<T>(reserve(chunks_.data(), group_shift_, bucket, compute_encoded_size<T>(record)), record);
  }
  /// Adds `get_record(i)` to `get_bucket(i)` for each i below `count`. Calls `get_bucket` once for each, in order.
  template <class T, class GetBucket, class GetRecord>
  void add_each(std::size_t count, GetBucket get_bucket, GetRecord get_record) {
    // Finding buckets in a loop of its own lets the work for several records overlap.
    std::array<std::uint32_t, 64> buckets;
    Chunk* const chunks = chunks_.data();
    const int shift = group_shift_;
    for (std::size_t start = 0; start < count; start += buckets.size()) {
      const std::size_t size = std::min(count - start, buckets.size());
      for (std::size_t i = 0; i < size; ++i) buckets[i] = get_bucket(start + i);
      for (std::size_t i = 0; i < size; ++i) {
        const auto& record = get_record(start + i);
        encode_into<T>(reserve(chunks, shift, buckets[i], compute_encoded_size<T>(record)), record);
      }
    }
  }
  /// Adds each record to `get_bucket(record)`.
  template <class T, class GetBucket>
  void add_all(std::span<const View<T>> records, GetBucket get_bucket) {
    add_each<T>(
        records.size(), [records, get_bucket](std::size_t i) { return get_bucket(records[i]); },
        [records](std::size_t i) -> const View<T>& { return records[i]; });
  }
  /// Bytes of the pages of chunks that are already sealed. They depend on the budget.
  std::uint64_t stored_bytes() const { return stored_bytes_; }
  /// Returns the encoded size of all records, in time proportional to the number of slices and chunks.
  std::uint64_t count_record_bytes() const;
  /// The slices sorted by bucket. Leaves the writer empty.
  Block finish();

 private:
  struct Chunk {
    char* start = nullptr;
    char* position = nullptr;
    char* limit = nullptr;
    std::uint32_t records = 0;
    std::uint32_t page = 0;  ///< index into `pages_`
  };
  struct OpenPage {
    Buffer buffer;
    std::size_t capacity = 0;
    std::size_t used_bytes = 0;
    Block slices;
  };

  /// Returns the address for a record of `size` bytes. The members are parameters so that loops keep them in registers.
  RK_INLINE char* reserve(Chunk* chunks, int shift, std::uint32_t bucket, std::size_t size) {
    if (shift == 0) [[likely]]
      return reserve_in_chunk(chunks[bucket], size);
    const RecordTag tag{static_cast<std::uint16_t>(bucket & ((1U << shift) - 1)), size};
    char* const destination = reserve_in_chunk(chunks[bucket >> shift], sizeof tag + size);
    std::memcpy(destination, &tag, sizeof tag);
    return destination + sizeof tag;
  }
  RK_INLINE char* reserve_in_chunk(Chunk& chunk, std::size_t size) {
    if (size >= static_cast<std::size_t>(chunk.limit - chunk.position)) [[unlikely]]
      extend_chunk(chunk, size);
    char* const destination = std::exchange(chunk.position, chunk.position + size);
    ++chunk.records;
    __builtin_prefetch(destination + 128, 1);
    return destination;
  }
  void extend_chunk(Chunk& chunk, std::size_t size);
  void close(Chunk& chunk);
  void start_page(std::size_t capacity);
  /// Moves all records to a larger first page.
  void grow_first_page();
  /// Seals the older open page. Its slot becomes that of the newer page.
  void rotate_pages();
  /// Seals both open pages, and moves the records of all sealed ones to `block_`.
  void flush_pages();

  int group_shift_ = 0;  ///< 0 if each bucket has its own chunk
  std::uint64_t max_tagged_bytes_ = ~std::uint64_t{0};
  std::size_t page_bytes_ = 0;
  std::vector<Chunk> chunks_;
  std::array<OpenPage, 2> pages_;
  std::uint32_t newer_page_index_ = 0;
  Block sealed_slices_;  ///< whose `bucket` is the index of their chunk
  std::uint64_t stored_bytes_ = 0;
  Block block_;
};

}  // namespace rekindle::detail
