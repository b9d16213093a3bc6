#pragma once

#include <rekindle/detail/operators/folds.hpp>

// Selecting the smallest records under a comparison.
namespace rekindle::detail {

/// As `make_view`, but does not copy a record that is its own view.
template <class T>
decltype(auto) borrow_view(const T& record) {
  if constexpr (std::is_same_v<T, View<T>>) {
    return record;
  } else {
    return make_view<T>(record);
  }
}

template <class T, class Fn>
T min_impl(const char* name, CallSite site, const NodePtr& parent, const Fn& less) {
  const auto update_min = [](T& minimum, Arg<T> record, const Fn& is_less) {
    if (is_less(record, borrow_view<T>(minimum))) minimum = own<T>(record);
  };
  return reduce_impl<T>(name, site, parent, rekindle::bind(update_min, less));
}

/// Keeps the `count` smallest records of a stream, in amortised constant time per record.
template <class T, class Fn>
class Selector {
 public:
  Selector(const Fn& less, std::uint64_t count) : less_(less), count_(count) {}

  void add(Arg<T> record) {
    if (has_threshold_ && !less_(record, borrow_view<T>(candidates_[count_ - 1]))) return;
    candidates_.push(own<T>(record));
    if (candidates_.size() / 2 >= count_ + 16) trim();
  }

  /// Returns the selected records in ascending order.
  std::vector<T> finish() {
    if (candidates_.size() > count_) trim();
    T* const end = candidates_.data() + candidates_.size();
    std::sort(candidates_.data(), end, make_comparator());
    return {std::make_move_iterator(candidates_.data()), std::make_move_iterator(end)};
  }

 private:
  auto make_comparator() const {
    return [this](const T& left, const T& right) { return less_(borrow_view<T>(left), borrow_view<T>(right)); };
  }
  void trim() {
    T* const begin = candidates_.data();
    std::nth_element(begin, begin + count_ - 1, begin + candidates_.size(), make_comparator());
    candidates_.resize(count_);
    has_threshold_ = true;
  }

  const Fn& less_;
  std::uint64_t count_;
  Array<T> candidates_;
  bool has_threshold_ = false;  ///< whether `candidates_[count_ - 1]` is an upper bound of the result
};

template <class T, class Fn>
struct SelectSmallest {
  Fn less;
  std::uint64_t count;

  void operator()(Scope& scope, auto& values) const {
    Selector<T, Fn> selector(less, count);
    read_input<T>(scope).for_each([&](Arg<T> record) { selector.add(record); });
    if (std::vector<T> smallest = selector.finish(); !smallest.empty()) values.push(std::move(smallest));
  }
};

template <class T, class Fn>
std::vector<T> take_ordered_impl(const char* name, CallSite site, const NodePtr& parent, std::int64_t count, Fn less) {
  if (count <= 0) return {};
  const auto merge = [](std::vector<T>& left, const std::vector<T>& right, const Fn& is_less, std::uint64_t max_count) {
    std::vector<T> merged;
    merged.reserve(std::min<std::uint64_t>(max_count, left.size() + right.size()));
    for (std::size_t i = 0, j = 0; i + j < max_count && i + j < left.size() + right.size();) {
      const bool takes_right =
          i == left.size() ||
          (j < right.size() && is_less(borrow_view<T>(right[j]), borrow_view<T>(std::as_const(left)[i])));
      merged.push_back(takes_right ? T(right[j++]) : T(std::move(left[i++])));
    }
    left = std::move(merged);
  };
  const SelectSmallest<T, Fn> select{std::move(less), static_cast<std::uint64_t>(count)};
  auto smallest =
      reduce_partitions<std::vector<T>>(name, site, parent, select, rekindle::bind(merge, select.less, select.count));
  return smallest ? std::move(*smallest) : std::vector<T>();
}

}  // namespace rekindle::detail
