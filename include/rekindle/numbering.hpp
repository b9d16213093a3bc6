#pragma once

#include <rekindle/detail/operators/key_table.hpp>

namespace rekindle {

/// Numbers keys from 0 in order of first appearance, with the hash table that shuffles use. It turns sparse ids into
/// array indices inside `map_partitions`, and holds up to 2^29 keys.
template <class K>
class Numbering {
 public:
  /// Appends the number of each item's key to `numbers`. `get_key` may be a pointer to a member, and must return a
  /// reference. Large batches of items are fastest.
  template <std::ranges::contiguous_range Items, class GetKey = std::identity>
  void number(const Items& items, Vector<std::uint32_t>& numbers, GetKey get_key = {}) {
    const std::size_t start = numbers.size();
    numbers.resize(start + std::size(items));
    const auto get_key_by_index = [data = std::data(items), get_key](std::size_t i) -> const View<K>& {
      static_assert(std::is_same_v<decltype(std::invoke(get_key, data[i])), const View<K>&>);
      return std::invoke(get_key, data[i]);
    };
    table_.number_all(std::size(items), get_key_by_index, numbers.data() + start);
    if constexpr (is_text) {
      while (texts_.span().size() < size()) texts_.add_copy(table_.get_key(texts_.span().size()));
    }
  }

  /// Returns the number of distinct keys.
  std::size_t size() const { return table_.size(); }
  /// Returns the key that has `number`.
  const View<K>& operator[](std::size_t number) const {
    if constexpr (is_text) {
      return texts_.span()[number];
    } else {
      return table_.get_key(number);
    }
  }
  /// Removes all keys and keeps the capacity.
  void clear() {
    table_.clear(table_.size());
    texts_.clear();
  }

 private:
  static constexpr bool is_text = std::is_same_v<K, std::string>;
  detail::KeyTable<K> table_;
  detail::Batch<std::conditional_t<is_text, K, char>>
      texts_;  ///< copies with stable addresses; the table's short keys move as it grows
};

}  // namespace rekindle
