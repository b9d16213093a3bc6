#pragma once

#include <rekindle/detail/operators/jobs.hpp>
#include <rekindle/detail/serialization/keys.hpp>

// Sampling the keys of an RDD, to plan a balanced shuffle. `GetKey` is as for `RunSorter`.
namespace rekindle::detail {

/// Shortens the strings and vectors in `key` to about `remaining_bytes` in all, and subtracts what it keeps. Any value
/// is a valid bound, so this affects only the balance. A class with its own `<` may have invariants, and stays whole.
template <class K>
void truncate_key(K& key, std::size_t& remaining_bytes) {
  if constexpr (shape<K> == Shape::text || FlatVector<K> || std::is_same_v<K, std::vector<bool>>) {
    key.resize(std::min(key.size(), remaining_bytes / sizeof(Element<K>)));
    key.shrink_to_fit();
    remaining_bytes -= key.size() * sizeof(Element<K>);
  } else if constexpr (shape<K> == Shape::vector) {
    std::size_t kept_count = 0;
    while (kept_count < key.size() && remaining_bytes > 0) {
      --remaining_bytes;
      truncate_key(key[kept_count++], remaining_bytes);
    }
    key.resize(kept_count);
    key.shrink_to_fit();
  } else if constexpr (shape<K> == Shape::array) {
    for (auto& element : key) truncate_key(element, remaining_bytes);
  } else if constexpr (shape<K> == Shape::optional) {
    if (key) truncate_key(*key, remaining_bytes);
  } else if constexpr (Composite<K> && !SelfOrdering<K>) {
    std::apply([&](auto&... fields) { (truncate_key(fields, remaining_bytes), ...); }, tie_fields(key));
  } else {
    remaining_bytes -= std::min(remaining_bytes, compute_encoded_size<K>(key));
  }
}

/// Evenly spaced keys of one partition, each with the number of records that it represents.
template <class T, class GetKey>
struct SampleKeys {
  using K = typename GetKey::Key;
  std::uint64_t sample_count;
  std::uint64_t max_key_bytes;

  Block materialize(Scope& scope) const {
    std::vector<K> keys;
    std::uint64_t stride = 1;
    std::uint64_t batch_offset = 0;
    std::uint64_t bytes = 0;
    // One key from each interval of `stride` records, at a varying offset so that periodic input causes no bias.
    const auto get_next_position = [&] { return keys.size() * stride + mix_bits(keys.size()) % stride; };
    Records<T> input = read_input<T>(scope);
    for (auto batch = input.next_batch(); !batch.empty(); batch = input.next_batch()) {
      while (get_next_position() < batch_offset + batch.size()) {
        K key = own<K>(GetKey{}(batch[get_next_position() - batch_offset]));
        if constexpr (!Flat<K>) {
          std::size_t remaining_bytes = max_key_bytes;
          if (compute_encoded_size<K>(key) > max_key_bytes) truncate_key(key, remaining_bytes);
        }
        keys.push_back(std::move(key));
        bytes += compute_encoded_size<K>(std::as_const(keys).back());
        if (keys.size() % 2 != 0 || (keys.size() < 2 * sample_count && bytes < sample_count * 1024)) continue;
        for (std::size_t i = 1; i < keys.size() / 2; ++i) keys[i] = std::move(keys[2 * i]);
        keys.resize(keys.size() / 2);
        stride *= 2;
        bytes /= 2;
      }
      batch_offset += batch.size();
    }
    BlockWriter writer;
    for (const K& key : std::as_const(keys)) writer.add<std::pair<K, std::uint64_t>>(std::tie(key, stride));
    return writer.finish();
  }
};

/// Runs a job that samples enough keys to balance `bucket_count` buckets, and passes each to `receive`, paired with the
/// number of records that it represents.
template <class T, class GetKey, class Receive>
void sample_keys(CallSite site, const NodePtr& parent, std::uint64_t bucket_count, Receive receive) {
  const PartitionId input_partitions = std::max<PartitionId>(1, parent->partitions);
  const std::uint64_t sample_count = 8 + 16 * bucket_count / input_partitions;
  // Each partition contributes at least one key, however long.
  const std::uint64_t max_key_bytes = std::max<std::uint64_t>(4 << 10, (8 << 20) / input_partitions);
  run_on_all_partitions<std::pair<typename GetKey::Key, std::uint64_t>>(
      "sample keys", site, parent, SampleKeys<T, GetKey>{sample_count, max_key_bytes}, receive);
}

/// Sampling reads an input a second time, which is expensive after a shuffle. Returns `parent`, or if it follows a
/// shuffle, a persisted copy that `concatenate` computes.
NodePtr persist_for_sampling(const char* name, CallSite site, const NodePtr& parent, SpecRef concatenate);

}  // namespace rekindle::detail
