#pragma once

#include <memory>
#include <rekindle/detail/serialization/codec.hpp>
#include <vector>

/// Stored records. All large data is in pages, which the worker spills to disk when over its budget. How records are
/// divided into slices and pages depends on the budget and on timing, so a result may depend only on their sequence.
namespace rekindle::detail {

/// Memory that counts against the budget. Allocating may spill pages, and throws `Error` if the disk is full.
using Buffer = std::shared_ptr<char[]>;
Buffer allocate_buffer(std::size_t size_bytes);
/// Memory for the driver's data, which does not count against the budget.
Buffer allocate_unbudgeted(std::size_t size_bytes);
std::uint64_t get_memory_budget_bytes();

class Page;

/// Whole records, encoded one after another. `bucket` selects their destination in a shuffle.
struct Slice {
  std::shared_ptr<Page> page;
  std::uint64_t offset = 0;
  std::uint64_t size_bytes = 0;
  std::uint32_t records = 0;
  std::uint32_t bucket = 0;
  bool equal_rows = false;  ///< known to hold vectors of one length, which can be found without reading them
};

/// One stored partition. Copies share the pages.
using Block = std::vector<Slice>;

std::uint64_t count_block_bytes(const Block& block);
std::uint64_t count_block_records(const Block& block);
void append(Block& destination, Block source);
/// Keeps the order of the slices within each bucket.
void sort_by_bucket(Block& block);
/// Splits into `count` blocks by bucket modulo `count`.
std::vector<Block> split_by_bucket(Block block, std::size_t count);

/// The bytes of a slice, in memory for as long as the result lives.
std::shared_ptr<const char> pin(const Slice& slice);

/// Stores records in the order given.
class BlockWriter {
 public:
  BlockWriter() = default;
  explicit BlockWriter(Buffer (*allocate)(std::size_t)) : allocate_(allocate) {}

  template <class T, class X>
  void add(const X& record) {
    const std::size_t size = compute_encoded_size<T>(record);
    encode_into<T>(reserve(size), record);
    if constexpr (FlatVector<T>) largest_row_bytes_ = std::max(largest_row_bytes_, size);
  }
  /// Adds a vector whose elements the caller must write before it uses the writer again, and then pass to
  /// `clear_flat_padding`.
  template <FlatVector T>
  std::span<Element<T>> add_in_place(std::size_t length) {
    ByteCounter header;
    encode_length<get_record_alignment<T>()>(header, length);
    ByteWriter writer{reserve(header.size + length * sizeof(Element<T>))};
    encode_length<get_record_alignment<T>()>(writer, length);
    largest_row_bytes_ = std::max(largest_row_bytes_, header.size + length * sizeof(Element<T>));
    return {reinterpret_cast<Element<T>*>(writer.position()), length};
  }
  template <class T>
  void add_all(std::span<const View<T>> records) {
    if constexpr (Flat<T> && !has_flat_padding<T>()) {
      add_flat(reinterpret_cast<const char*>(records.data()), records.size(), sizeof(T));
    } else {
      for (const auto& record : records) add<T>(record);
    }
  }
  /// Sets the bucket of the records that follow.
  void set_bucket(std::uint32_t bucket);
  bool empty() const { return block_.empty() && records_ == 0; }
  /// Leaves the writer empty.
  Block finish();

 private:
  char* reserve(std::size_t size) {
    if (size >= static_cast<std::size_t>(limit_ - position_) || records_ == max_slice_records) [[unlikely]]
      start_slice(size);
    ++records_;
    return std::exchange(position_, position_ + size);
  }
  void add_flat(const char* records, std::size_t count, std::size_t size);
  void start_slice(std::size_t size);
  void end_slice();
  void seal_page();

  static constexpr std::uint32_t max_slice_records = 1 << 18;
  Buffer (*allocate_)(std::size_t) = allocate_buffer;
  Block block_;
  std::size_t sealed_slices_ = 0;
  Buffer buffer_;
  std::size_t capacity_ = 0;
  char* slice_start_ = nullptr;
  char* position_ = nullptr;
  char* limit_ = nullptr;
  std::size_t largest_row_bytes_ = 0;
  std::uint32_t records_ = 0;
  std::uint32_t bucket_ = 0;
};

/// Calls `visit` with a view of each of `count` encoded records.
template <class T, class Visit>
inline void for_each_encoded(const char* in, std::uint64_t count, Visit&& visit) {
  for (; count > 0; --count) visit(decode<T>(in));
}

/// Visits a block's records. The views stay valid afterwards only if `pins` is not null, and as long as its elements
/// exist.
template <class T, class Visit>
void for_each_record(const Block& block, Visit&& visit, std::vector<std::shared_ptr<const char>>* pins = nullptr) {
  for (const Slice& slice : block) {
    auto bytes = pin(slice);
    for_each_encoded<T>(bytes.get(), slice.records, visit);
    if (pins != nullptr) pins->push_back(std::move(bytes));
  }
}

/// Returns the end of the `record_count` records that start at `in`.
using SkipRecords = const char* (*)(const char* in, std::uint64_t record_count);
Block remove_first_records(Block& block, std::uint64_t count, SkipRecords skip);

/// Removes the first `count` records from `block`, which must have that many, and returns them.
template <class T>
Block remove_first_records(Block& block, std::uint64_t count) {
  return remove_first_records(block, count, [](const char* in, std::uint64_t record_count) {
    for (; record_count > 0; --record_count) decode<T>(in);
    return in;
  });
}

}  // namespace rekindle::detail
