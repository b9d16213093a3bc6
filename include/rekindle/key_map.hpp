#pragma once

#include <map>
#include <rekindle/detail/operators/jobs.hpp>
#include <rekindle/detail/operators/key_table.hpp>
#include <rekindle/detail/operators/sort_records.hpp>

namespace rekindle {
namespace detail {

/// Whether `<` orders K as `key_compare` does.
template <class K>
consteval bool has_standard_order() {
  if constexpr (TupleLike<K>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (has_standard_order<Field<K, I>>() && ...);
    }(FieldIndices<K>{});
  } else if constexpr (Sequence<K> || OrderedContainer<K> || shape<K> == Shape::optional) {
    return has_standard_order<typename K::value_type>();
  } else {
    return std::is_integral_v<K> || std::is_enum_v<K> || shape<K> == Shape::text || SelfOrdering<K>;
  }
}

template <class K>
struct KeyOrder {
  bool operator()(const K& left, const K& right) const { return key_compare<K>(left, right) < 0; }
};

}  // namespace detail

/// A `std::map` with the key equivalence of RDDs, NaN included. It also accepts structs that have no `<` as keys.
template <class K, class V>
using KeyMap = std::map<K, V, std::conditional_t<detail::has_standard_order<K>(), std::less<K>, detail::KeyOrder<K>>>;

namespace detail {

[[noreturn]] void throw_inconsistent_key_order(std::size_t key_count, std::size_t map_size);

/// Builds a map that has the last value of each key. Hashing the records and then sorting the keys is many times as
/// fast as searching the tree for each record.
template <class K, class V>
class KeyMapBuilder {
 public:
  void add_encoded(const char* bytes, std::size_t record_count) {
    for (std::size_t remaining = record_count; remaining > 0; remaining -= batch_.size()) {
      batch_.resize(std::min<std::size_t>(remaining, 1024));
      for (std::size_t i = 0; i < batch_.size(); ++i) batch_[i] = decode<std::pair<K, V>>(bytes);
      const auto take_value = [&](std::size_t i) { return own<V>(std::move(batch_[i].second)); };
      table_.find_all(
          batch_.size(), make_key_getter(batch_.span()),
          [&](std::size_t i, std::uint32_t index) { table_.get_value(index) = take_value(i); },
          [&](std::size_t i, const Probe<K>& probe) { table_.add(batch_[i].first, probe, take_value(i)); });
    }
  }

  KeyMap<K, V> finish() {
    KeyMap<K, V> map;
    KeySorter<K> sorter;
    const auto get_key = [&](std::uint32_t index) -> decltype(auto) { return table_.get_key(index); };
    const SortEntry* const sorted = sorter.sort(table_.size(), get_key, true);
    for (std::size_t i = 0; i < table_.size(); ++i) {
      const std::uint32_t index = sorted[i].index;
      map.emplace_hint(map.end(), own<K>(get_key(index)), std::move(table_.get_value(index)));
    }
    if (map.size() != table_.size()) throw_inconsistent_key_order(table_.size(), map.size());
    return map;
  }

 private:
  Array<View<std::pair<K, V>>> batch_;
  KeyTable<K, V> table_;
};

template <class K, class V>
KeyMap<K, V> collect_as_map_impl(CallSite site, const NodePtr& parent) {
  using T = std::pair<K, V>;
  KeyMapBuilder<K, V> builder;
  const auto receive = [&](const char* bytes, std::uint64_t record_count) { builder.add_encoded(bytes, record_count); };
  run_spec("collect_as_map", site, parent, Fetch<T>{}, nullptr, receive, sizeof(T) + 3 * sizeof(void*));
  return builder.finish();
}

}  // namespace detail
}  // namespace rekindle
