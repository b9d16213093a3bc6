#pragma once

#include <rekindle/detail/memory/block.hpp>
#include <rekindle/vector.hpp>

namespace rekindle::detail {

/// A vector that reuses its elements after `clear`, and holds `bool` as it does other types.
template <class T>
class Array {
 public:
  Array() = default;
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() {
    if (begin_ == nullptr) return;
    std::destroy(begin_, limit_);
    Allocator<T>().deallocate(begin_, limit_ - begin_);
  }

  template <class X>
  void push(X&& item) {
    if (end_ == limit_) [[unlikely]]
      reallocate(std::max<std::size_t>(16, 2 * size()));
    *end_++ = std::forward<X>(item);
  }
  /// New elements have unspecified values.
  void resize(std::size_t count) {
    reserve(count);
    end_ = data() + count;
  }
  void reserve(std::size_t count) {
    const auto capacity = static_cast<std::size_t>(limit_ - data());
    if (count > capacity) reallocate(std::max(count, capacity + capacity / 2));
  }
  void clear() { end_ = data(); }
  bool empty() const { return end_ == data(); }
  std::size_t size() const { return static_cast<std::size_t>(end_ - data()); }
  T* data() const { return begin_; }
  T& operator[](std::size_t index) const { return begin_[index]; }
  std::span<const T> span() const { return {data(), size()}; }

 private:
  [[gnu::noinline]] void reallocate(std::size_t capacity) {
    Array larger;
    larger.begin_ = larger.limit_ = Allocator<T>().allocate(capacity);
    try {
      // Views need no construction, and zeroing a batch of them is costly for a small partition.
      if constexpr (!std::is_trivially_copyable_v<T>) std::uninitialized_default_construct_n(larger.begin_, capacity);
    } catch (...) {
      Allocator<T>().deallocate(std::exchange(larger.begin_, nullptr), capacity);
      throw;
    }
    larger.limit_ += capacity;
    larger.end_ = std::move(begin_, end_, larger.begin_);
    swap(larger);
  }
  void swap(Array& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  T* begin_ = nullptr;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

/// Holds the text and spans of a batch, with no allocation per record.
class Arena {
 public:
  template <class E>
  const E* copy(const E* items, std::size_t count) {
    const std::size_t size = count * sizeof(E);
    const std::size_t padding = -reinterpret_cast<std::uintptr_t>(position_) % alignof(E);
    if (size + padding > static_cast<std::size_t>(limit_ - position_)) [[unlikely]] {
      grow(size);
    } else {
      position_ += padding;
    }
    copy_bytes(position_, reinterpret_cast<const char*>(items), size);
    size_bytes_ += size;
    return reinterpret_cast<const E*>(std::exchange(position_, position_ + size));
  }
  std::size_t size_bytes() const { return size_bytes_; }
  void clear();

 private:
  void grow(std::size_t size);

  std::vector<Buffer> chunks_;
  char* position_ = nullptr;
  char* limit_ = nullptr;
  std::size_t size_bytes_ = 0;
};

/// A view of `value`. For each string or vector in it, `store(part, data, size)` returns the address that the view
/// points to.
template <class T, class X, class Store>
inline View<T> to_view(X&& value, const Store& store) {
  using Argument = std::remove_cvref_t<X>;
  if constexpr (std::is_same_v<T, View<T>>) {
    return own<T>(std::forward<X>(value));
  } else if constexpr (shape<T> == Shape::text || FlatVector<T>) {
    const View<T> view(value);
    return View<T>(store(value, view.data(), view.size()), view.size());
  } else if constexpr (shape<T> == Shape::tuple) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      // NOLINTNEXTLINE(bugprone-use-after-move): each member is forwarded once
      return View<T>(to_view<Field<T, I>>(std::get<I>(std::forward<X>(value)), store)...);
    }(FieldIndices<T>{});
  } else if constexpr (is_instance<Argument, std::optional>) {
    return value ? View<T>(to_view<typename T::value_type>(*std::forward<X>(value), store)) : View<T>();
  } else if constexpr (std::is_same_v<Argument, std::nullopt_t>) {
    return View<T>();
  } else {
    return View<T>(to_view<typename T::value_type>(std::forward<X>(value), store));
  }
}

/// Valid while `value` is.
template <class T, class X>
inline View<T> make_view(const X& value) {
  return to_view<T>(value, [](const auto&, const auto* data, std::size_t) { return data; });
}

/// Valid until the arena is cleared.
template <class T, class X>
inline View<T> copy_to(Arena& arena, X&& value) {
  return to_view<T>(std::forward<X>(value),
                    [&](const auto&, const auto* data, std::size_t size) { return arena.copy(data, size); });
}

/// The records that an operator passes to the next one in one call.
template <class T>
class Batch {
 public:
  /// Copies the strings and vectors that `record` owns; what it only views must outlive the batch.
  template <class X>
  void add(X&& record) {
    push(to_view<T>(std::forward<X>(record), [&]<class Part>(const Part&, const auto* data, std::size_t size) {
      return std::is_trivially_destructible_v<Part> ? data : arena_.copy(data, size);
    }));
  }
  /// Copies all data outside `stable_bytes`, which must outlive the batch.
  template <class X>
  void add_copy(X&& record, std::string_view stable_bytes = {}) {
    push(to_view<T>(std::forward<X>(record), [&](const auto&, const auto* data, std::size_t size) {
      const auto offset =
          reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(stable_bytes.data());
      return offset < stable_bytes.size() ? data : arena_.copy(data, size);
    }));
  }
  /// Whether the batch holds `records` records, or `bytes_per_record` times as many bytes.
  bool is_full(std::size_t records) const {
    if constexpr (std::is_trivially_destructible_v<T> && sizeof(T) <= bytes_per_record) {
      return items_.size() >= records;
    } else {
      return items_.size() >= records || arena_.size_bytes() + estimated_bytes_ >= records * bytes_per_record;
    }
  }
  void clear() {
    items_.clear();
    if constexpr (!std::is_same_v<T, View<T>>) arena_.clear();
    estimated_bytes_ = 0;
  }
  bool empty() const { return items_.empty(); }
  std::span<const View<T>> span() const { return items_.span(); }

 private:
  static constexpr std::size_t bytes_per_record = 256;

  void push(View<T>&& view) {
    if constexpr (!std::is_trivially_destructible_v<View<T>> || sizeof(T) > bytes_per_record) {
      if (items_.size() % 16 == 0) sampled_bytes_ = compute_encoded_size<T>(view);
      estimated_bytes_ += sampled_bytes_;
    }
    items_.push(std::move(view));
  }

  Array<View<T>> items_;
  Arena arena_;
  std::size_t estimated_bytes_ = 0;
  std::size_t sampled_bytes_ = 0;
};

}  // namespace rekindle::detail
