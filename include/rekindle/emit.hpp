#pragma once

#include <rekindle/cursor.hpp>

namespace rekindle {
namespace detail {

/// The state of an `Emit` that is independent of the record type.
class EmitBase {
 protected:
  EmitBase();
  ~EmitBase();

  /// Holds what exceeds one batch, in pages that can spill.
  BlockWriter overflow_;
  /// Input text that outlives the current batch, and so needs no copy.
  std::string_view borrowed_text_;
  /// The elements of the last `in_place` call, until their padding is cleared.
  std::span<char> in_place_bytes_;
};

/// Throws `Cancelled` if the calling thread's task has been cancelled.
void check_current_task_cancelled();

}  // namespace detail

/// Receives a function's output records.
template <class T>
class Emit : protected detail::EmitBase {
 public:
  /// Emits `record`, which is a T or a view of one. It is copied as necessary, so it may be a temporary.
  template <class X = T>
  void operator()(X&& record) {
    if constexpr (detail::get_record_alignment<T>() > 1 && std::is_trivially_destructible_v<View<T>>) {
      // A large array would be moved to the overflow pages later, so it is written there directly.
      const View<T> view = detail::make_view<T>(record);
      if (detail::compute_encoded_size<T>(view) >= min_direct_bytes) {
        move_to_overflow();
        detail::write_batch<T>(overflow_, {&view, 1});
        return;
      }
    }
    batch_.add_copy(std::forward<X>(record), borrowed_text_);
    if (batch_.is_full(max_batch_records)) [[unlikely]]
      move_to_overflow();
  }
  /// Emits the pair of `first` and `second`.
  template <class First, class Second>
  void operator()(First&& first, Second&& second) {
    (*this)(std::forward_as_tuple(std::forward<First>(first), std::forward<Second>(second)));
  }
  /// Emits a vector of `length` elements without a copy, and returns a span of them. Write all of them before emitting
  /// again or returning.
  auto in_place(std::size_t length)
    requires detail::FlatVector<T>
  {
    move_to_overflow();
    const auto elements = overflow_.add_in_place<T>(length);
    in_place_bytes_ = {reinterpret_cast<char*>(elements.data()), elements.size_bytes()};
    return elements;
  }

 protected:
  /// Moves the batch to pages, which can spill, since one call of a function may emit any number of records.
  [[gnu::noinline]] void move_to_overflow() {
    detail::check_current_task_cancelled();
    if constexpr (detail::FlatVector<T>) {
      const std::span<char> bytes = std::exchange(in_place_bytes_, {});
      detail::clear_flat_padding<detail::Element<T>>(bytes.data(), bytes.size() / sizeof(detail::Element<T>));
    }
    const auto records = batch_.span();
    detail::write_batch<T>(overflow_, {records.data(), records.size()});
    batch_.clear();
  }

  detail::Batch<T> batch_;  ///< the records that have not been moved to the overflow pages

 private:
  static constexpr std::size_t max_batch_records = 8192;
  static constexpr std::size_t min_direct_bytes = 16 << 10;
};

}  // namespace rekindle
