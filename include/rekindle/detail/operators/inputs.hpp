#pragma once

#include <rekindle/cursor.hpp>

// Reading stored blocks and the inputs of an operator. Only the decoding of records is a template.
namespace rekindle::detail {

/// A record of type T as a function parameter.
template <class T>
using Arg = const View<T>&;

/// Iterates over the slices of a block, keeping the current one pinned. A derived class decodes the records.
class BlockCursor : public UntypedCursor {
 public:
  BlockCursor(Task& task, Block&& block);
  ~BlockCursor() override;

 protected:
  /// Returns the record count of the next batch, or 0 at the end. The caller advances `position_` past those records.
  std::size_t start_batch();

  const char* position_ = nullptr;
  std::size_t row_bytes_ = 0;  ///< the size of each record of the slice if they are vectors of one length, else 0

 private:
  Task& task_;
  Block block_;
  std::size_t next_slice_ = 0;
  std::shared_ptr<const char> pinned_bytes_;
  std::size_t remaining_records_ = 0;  ///< in the current slice
};

template <class T>
class DecodingCursor final : public BlockCursor {
 public:
  using BlockCursor::BlockCursor;

 private:
  UntypedBatch fetch_untyped() override {
    const std::size_t count = start_batch();
    if (count == 0) return {};
    views_.resize(count);
    const char* position = position_;
    if constexpr (FlatVector<T>) {
      if (row_bytes_ != 0) {  // decoding each length would incur one dependent load per row
        const View<T> first = decode<T>(position);
        const std::size_t stride = row_bytes_;
        const auto* items = reinterpret_cast<const char*>(first.data());
        for (View<T>& view : std::span(views_.data(), count)) {
          view = View<T>(reinterpret_cast<const Element<T>*>(std::exchange(items, items + stride)), first.size());
        }
        position_ += count * stride;
        return {views_.data(), count};
      }
    }
    for (View<T>*view = views_.data(), *const end = view + count; view != end; ++view) {
      __builtin_prefetch(position + 1024);
      *view = decode<T>(position);
    }
    position_ = position;
    return {views_.data(), count};
  }

  Array<View<T>> views_;
};

/// Returns a cursor over flat records of `record_bytes` each, whose batches point into the pages of `block`.
UntypedCursorPtr open_flat_block(Task& task, Block&& block, std::size_t record_bytes);

/// `open_block<T>` for some T.
using OpenBlock = UntypedCursorPtr (*)(Task& task, Block&& block);

template <class T>
UntypedCursorPtr open_block(Task& task, Block&& block) {
  if constexpr (Flat<T>) {
    return open_flat_block(task, std::move(block), sizeof(T));
  } else {
    return UntypedCursorPtr(static_cast<UntypedCursor*>(new DecodingCursor<T>(task, std::move(block))));
  }
}

template <class T>
Records<T> read_block(Task& task, Block block) {
  return {FromUntyped{}, open_block<T>(task, std::move(block))};
}

/// Replaces `views` by the records of `block`, and `pins` by the references that keep those valid.
template <class T>
void load_views(const Block& block, Array<View<T>>& views, std::vector<std::shared_ptr<const char>>& pins) {
  pins.clear();
  views.clear();
  views.resize(count_block_records(block));
  for_each_record<T>(block, [view = views.data()](View<T>&& record) mutable { *view++ = std::move(record); }, &pins);
}

/// Opens a parent partition: reads it if this worker stores it, and otherwise starts to compute it.
UntypedCursorPtr open_source(Task& task, Scope::Source source, OpenBlock open);
/// As `open_source`, for an input that maps to exactly one parent partition.
UntypedCursorPtr open_input(Scope& scope, std::size_t input_index, OpenBlock open);
/// Opens all parent partitions of `scope` as one stream, each only when the previous one has ended.
UntypedCursorPtr concatenate_sources(Scope& scope, OpenBlock open);

template <class T>
Records<T> read_input(Scope& scope, std::size_t input_index = 0) {
  return {FromUntyped{}, open_input(scope, input_index, open_block<T>)};
}

/// Stores the remaining records of `cursor`.
Block store_cursor(Task& task, UntypedCursor& cursor, WriteBatch write);
/// Returns an input as a block, without a copy if it is already stored.
Block materialize_input(Scope& scope, std::size_t input_index, WriteBatch write);

template <class T>
Block materialize_input(Scope& scope, std::size_t input_index = 0) {
  return materialize_input(scope, input_index, write_batch<T>);
}

/// Returns the record count of the first input, without reading it if it is stored.
std::uint64_t count_input(Scope& scope);

/// Returns a block that holds the records of `batch`.
Block store_batch(UntypedBatch batch, WriteBatch write);

/// Returns a block that holds only `record`.
template <class T>
Block store_record(const T& record) {
  const auto write_record = [](BlockWriter& writer, UntypedBatch batch) {
    writer.add<T>(*static_cast<const T*>(batch.data));
  };
  return store_batch({std::addressof(record), 1}, write_record);
}

}  // namespace rekindle::detail
