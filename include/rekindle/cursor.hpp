#pragma once

#include <iterator>
#include <rekindle/detail/execution/task.hpp>
#include <rekindle/error.hpp>

namespace rekindle {
namespace detail {

/// A `std::span<const View<T>>` with T erased.
struct UntypedBatch {
  const void* data = nullptr;
  std::size_t size = 0;
};

/// The part of a cursor that is independent of the record type, and therefore compiled once, in the library.
class UntypedCursor : public CursorBase {
 public:
  UntypedCursor();
  UntypedCursor(const UntypedCursor&) = delete;
  UntypedCursor& operator=(const UntypedCursor&) = delete;
  ~UntypedCursor() override;

  /// As `Cursor::next`.
  UntypedBatch next_untyped();

 private:
  virtual UntypedBatch fetch_untyped() = 0;

  bool is_exhausted_ = false;
};

using UntypedCursorPtr = std::unique_ptr<UntypedCursor>;

/// Selects the constructor of `Records` whose caller guarantees the cursor's record type.
struct FromUntyped {};

[[noreturn]] void throw_end_dereferenced();

}  // namespace detail

/// A stream of one partition's records, in batches.
template <class T>
class Cursor : public detail::UntypedCursor {
 public:
  /// Returns the next batch, which is valid until the next call. It is empty at the end and on every later call.
  std::span<const View<T>> next() {
    const detail::UntypedBatch batch = next_untyped();
    return {static_cast<const View<T>*>(batch.data), batch.size};
  }

 protected:
  /// As `next`, but is not called again after it has returned an empty batch.
  virtual std::span<const View<T>> fetch() = 0;

 private:
  detail::UntypedBatch fetch_untyped() final {
    const auto batch = fetch();
    return {batch.data(), batch.size()};
  }
};

/// An owning pointer to a cursor, as a source's `open` returns it.
template <class T>
using CursorPtr = std::unique_ptr<Cursor<T>>;

/// A single-pass range of records, read by a range `for` or batch by batch. A record is valid until the next is read.
template <class T>
class Records {
 public:
  /// An empty range.
  Records() = default;
  /// The records of `cursor`, or none if it is null.
  explicit Records(CursorPtr<T> cursor) : cursor_(cursor.release()) {}
  /// The records of `batch`, which must outlive this object.
  explicit Records(std::span<const View<T>> batch) : position_(batch.data()), end_(batch.data() + batch.size()) {}
  /// For operator implementations. `cursor` must produce batches of `View<T>`.
  Records(detail::FromUntyped, detail::UntypedCursorPtr&& cursor) : cursor_(std::move(cursor)) {}

  /// An input iterator. All iterators and methods of one `Records` share a single position.
  class Iterator {
   public:
    /// \name Iterator traits
    /// \{
    using iterator_category = std::input_iterator_tag;
    using value_type = View<T>;
    using difference_type = std::ptrdiff_t;
    using pointer = const View<T>*;
    using reference = const View<T>&;
    /// \}

    /// The result of a post-increment.
    struct Previous {
      View<T> record;  ///< a copy of the view that was current before the increment
      /// Returns `record`.
      View<T> operator*() const { return record; }
      /// Accesses a member of `record`.
      pointer operator->() const { return std::addressof(record); }
    };

    /// A singular iterator, which may only be assigned to.
    Iterator() = default;
    /// An iterator at the current position of `records`.
    explicit Iterator(Records* records) : records_(records) {}
    /// Returns the current record. Throws `Error` at the end.
    reference operator*() const {
      if (!records_->has_more()) [[unlikely]]
        detail::throw_end_dereferenced();
      return *records_->position_;
    }
    /// Accesses a member of the current record. Throws `Error` at the end.
    pointer operator->() const { return std::addressof(**this); }
    /// Advances to the next record. Does nothing at the end.
    Iterator& operator++() {
      if (records_->has_more()) [[likely]]
        ++records_->position_;
      return *this;
    }
    /// Advances to the next record and returns the one before it. Throws `Error` at the end.
    Previous operator++(int) {
      Previous previous{**this};
      ++*this;
      return previous;
    }
    /// Whether all records have been read.
    bool operator==(std::default_sentinel_t) const { return !records_->has_more(); }

   private:
    Records* records_ = nullptr;
  };
  /// Returns an iterator at the first unread record.
  Iterator begin() { return Iterator(this); }
  /// Returns the end sentinel.
  std::default_sentinel_t end() const { return {}; }

  /// Returns the unread part of the current batch, or else the next batch. Empty at the end.
  std::span<const View<T>> peek() {
    has_more();
    return {position_, end_};
  }
  /// Marks the next `count` records as read, or all if fewer remain. Within `peek()`, its records stay valid.
  void skip(std::size_t count) {
    while (count > static_cast<std::size_t>(end_ - position_)) [[unlikely]] {
      count -= static_cast<std::size_t>(end_ - position_);
      position_ = end_;
      if (!has_more()) return;
    }
    position_ += count;
  }
  /// As `peek`, and marks the batch as read. Batch boundaries are not reproducible: results must depend on the order of
  /// records alone.
  std::span<const View<T>> next_batch() {
    has_more();
    return {std::exchange(position_, end_), end_};
  }

  /// Calls `visit(record)` for each unread record.
  template <class Visit>
  void for_each(Visit&& visit) {
    for (auto batch = next_batch(); !batch.empty(); batch = next_batch()) {
      for (const View<T>& record : batch) visit(record);
    }
  }

 private:
  RK_INLINE bool has_more() {
    if (position_ == end_) [[unlikely]]
      refill();
    return position_ != end_;
  }
  /// Not inlined, so that a loop over records stays small.
  [[gnu::noinline]] void refill() {
    if (!cursor_) return;
    const detail::UntypedBatch batch = cursor_->next_untyped();
    position_ = static_cast<const View<T>*>(batch.data);
    end_ = position_ + batch.size;
  }

  detail::UntypedCursorPtr cursor_;
  const View<T>* position_ = nullptr;
  const View<T>* end_ = nullptr;
};

/// Returns the index of the partition that the calling function is processing. Throws `Error` outside a task.
std::size_t this_partition();

namespace detail {

/// Returns a cursor whose batches come from `fetch()`.
template <class T, class Fetch>
CursorPtr<T> make_cursor(Fetch fetch) {
  struct Adapter final : Cursor<T> {
    explicit Adapter(Fetch&& fetch_function) : function(std::move(fetch_function)) {}
    // Speculative devirtualisation would compile a second copy of these into their callers, for no gain per batch.
    [[gnu::noinline]] ~Adapter() override = default;
    [[gnu::noinline]] std::span<const View<T>> fetch() override { return function(); }
    Fetch function;
  };
  return CursorPtr<T>(static_cast<Cursor<T>*>(new Adapter(std::move(fetch))));
}

/// `write_batch<T>` for some T.
using WriteBatch = void (*)(BlockWriter& writer, UntypedBatch batch);

template <class T>
void write_batch(BlockWriter& writer, UntypedBatch batch) {
  writer.add_all<T>({static_cast<const View<T>*>(batch.data), batch.size});
}

/// Stores the batches of `next_batch(source)`, up to the first empty one.
Block store_batches(Task& task, void* source, UntypedBatch (*next_batch)(void* source), WriteBatch write);

/// Stores the unread records of `records`.
template <class T>
Block store_all(Task& task, Records<T> records) {
  const auto next_batch = [](void* source) {
    const auto batch = static_cast<Records<T>*>(source)->next_batch();
    return UntypedBatch{batch.data(), batch.size()};
  };
  return store_batches(task, &records, next_batch, write_batch<T>);
}

}  // namespace detail
}  // namespace rekindle
