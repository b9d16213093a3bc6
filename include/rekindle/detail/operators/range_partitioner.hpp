#pragma once

#include <rekindle/partitioner.hpp>

namespace rekindle::detail {

/// Bucket b holds the keys after bound b - 1, up to and including bound b. Checkpoints of format version 1 store this
/// struct as their range partitioner, so its name and the order of its members are fixed.
template <class K>
struct RangeBounds {
  std::vector<K> bounds;
  std::vector<std::uint64_t> prefixes;    ///< of the bounds, padded to a power of two with the largest value
  std::uint64_t common_prefix_bytes = 0;  ///< of text that all bounds start with, which prefixes skip
  std::uint32_t buckets_per_partition = 1;
  bool ascending = true;

  /// Called on each worker, so the prefixes stored in a checkpoint are never used.
  void index_bounds() {
    prefixes.clear();
    if constexpr (shape<K> == Shape::text) {
      if (!bounds.empty())
        common_prefix_bytes = std::ranges::mismatch(bounds.front(), bounds.back()).in1 - bounds[0].begin();
    }
    for (const auto& bound : bounds) prefixes.push_back(compute_prefix(make_view<K>(bound)));
    prefixes.resize(std::bit_ceil(bounds.size() + 1), ~0ULL);
  }

  std::uint64_t compute_prefix(const View<K>& key) const {
    const std::uint64_t flip = ascending ? 0 : ~0ULL;
    if constexpr (shape<K> == Shape::text) {
      if (common_prefix_bytes == 0) return compute_text_prefix(key, 0) ^ flip;
      const int order = key.substr(0, common_prefix_bytes).compare({bounds[0].data(), common_prefix_bytes});
      return (order == 0 ? compute_text_prefix(key, common_prefix_bytes) : order < 0 ? 0 : ~0ULL) ^ flip;
    } else {
      return compute_key_prefix<K>(key) ^ flip;
    }
  }

  std::uint32_t get_bucket(const View<K>& key) const {
    const std::uint64_t key_bits = compute_prefix(key);
    std::size_t index = 0;
    for (std::size_t step = prefixes.size() / 2; step > 0; step /= 2)
      index += step * (prefixes[index + step - 1] < key_bits);
    const auto is_before = [&](const K& bound) { return key_compare<K>(bound, key) == (ascending ? -1 : 1); };
    // Of several equal bounds, the first one is selected.
    if (!has_exact_prefix<K> && prefixes[index] == key_bits && index < bounds.size() && is_before(bounds[index]))
        [[unlikely]] {
      const auto tied = std::upper_bound(prefixes.begin() + index, prefixes.begin() + bounds.size(), key_bits);
      index = std::partition_point(bounds.begin() + index, bounds.begin() + (tied - prefixes.begin()), is_before) -
              bounds.begin();
    }
    return static_cast<std::uint32_t>(index);
  }

  std::size_t operator()(const View<K>& key) const { return get_bucket(key) / buckets_per_partition; }
};

template <class K>
void prepare_partitioner(RangeBounds<K>& range) {
  range.index_bounds();
}

/// The range partitioner. A frequent key spans many buckets, of which it uses the first, and is stored only once.
template <class K>
struct RangePartitioner {
  RangeBounds<K> distinct;
  std::vector<std::uint32_t> buckets;  ///< for each range of `distinct`

  std::uint32_t get_bucket(const View<K>& key) const { return buckets[distinct.get_bucket(key)]; }
  std::size_t operator()(const View<K>& key) const { return get_bucket(key) / distinct.buckets_per_partition; }
};

template <class K>
void prepare_partitioner(RangePartitioner<K>& partitioner) {
  partitioner.distinct.index_bounds();
}

}  // namespace rekindle::detail
