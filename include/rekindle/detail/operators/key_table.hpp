#pragma once

#include <cassert>
#include <rekindle/detail/memory/batch.hpp>
#include <rekindle/detail/serialization/keys.hpp>
#include <rekindle/vector.hpp>

namespace rekindle::detail {

/// Whether `compute_table_hash` differs from `key_hash`.
template <class K>
inline constexpr bool has_table_hash =
    (shape<K> == Shape::scalar && !WideScalar<K>) || (Composite<K> && !SelfHashing<K>);

/// Returns a hash that suffices to select a slot. It is cheaper than `key_hash`, which must also balance partitions.
template <class K, class X>
inline std::uint64_t compute_table_hash(const X& key, std::uint64_t seed = default_seed) {
  if constexpr (!has_table_hash<K>) {
    return key_hash<K>(key, seed);
  } else if constexpr (shape<K> == Shape::scalar) {
    return fold_product(to_ordered_bits(key) ^ seed, 0xd6e8feb86659fd93);
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((seed = compute_table_hash<Field<K, I>>(std::get<I>(tie_fields(key)), seed)), ...);
      return seed;
    }(FieldIndices<K>{});
  }
}

/// A key's hash, and the operations by which a table compares and stores it.
template <class K>
struct Probe {
  using Stored = View<K>;
  static Probe from_key(const View<K>& key) { return {compute_table_hash<K>(key)}; }
  std::uint64_t get_routing_hash(const View<K>& key) const { return has_table_hash<K> ? key_hash<K>(key) : hash; }
  bool matches(const View<K>& key, const Stored& stored) const { return key_equal<K>(stored, key); }
  /// As `matches`, but may return false for a key that is expensive to compare, provided that it always does.
  bool matches_quickly(const View<K>& key, const Stored& stored) const { return matches(key, stored); }
  Stored store(const View<K>& key, Arena& arena) const { return copy_to<K>(arena, key); }
  static const View<K>& get_view(const Stored& stored) { return stored; }

  std::uint64_t hash;
};

/// Short text is stored inline, as two words whose last byte is its size. For long text, the first word is its address,
/// and the second holds `long_flag`, part of its hash, and its size.
template <>
struct Probe<std::string> {
  struct Stored {
    std::uint64_t first;
    std::uint64_t second;
  };
  static constexpr std::size_t max_short_bytes = 15;
  static constexpr std::uint64_t long_flag = std::uint64_t{1} << 63;
  static constexpr std::uint64_t long_size_mask = (std::uint64_t{1} << 40) - 1;

  RK_INLINE static Probe from_key(const Text& key) {
    if (key.size() > max_short_bytes) [[unlikely]] {
      const std::uint64_t hash = key_hash<std::string>(key);
      return {hash, {0, long_flag | (hash & ~long_size_mask) | key.size()}};
    }
    const auto [first, second] = load_short_text(key.data(), key.size());
    return {hash_short_text(first, second, key.size(), default_seed), {first, second | key.size() << 56}};
  }
  std::uint64_t get_routing_hash(const Text&) const { return hash; }
  bool matches(const Text& key, const Stored& stored) const {
    if (key.size() > max_short_bytes) [[unlikely]]
      return stored.second == words.second && get_view(stored) == key;
    return matches_quickly(key, stored);
  }
  bool matches_quickly(const Text&, const Stored& stored) const {
    return ((stored.first ^ words.first) | (stored.second ^ words.second)) == 0;
  }
  Stored store(const Text& key, Arena& arena) const {
    if (key.size() <= max_short_bytes) return words;
    return {std::bit_cast<std::uint64_t>(arena.copy(key.data(), key.size())), words.second};
  }
  static Text get_view(const Stored& stored) {
    if (stored.second < long_flag) return {reinterpret_cast<const char*>(&stored), stored.second >> 56};
    return {std::bit_cast<const char*>(stored.first), stored.second & long_size_mask};
  }

  std::uint64_t hash;
  Stored words;
};

/// Returns the `get_key_by_index` argument of `KeyTable` for key-value records.
template <class Record>
auto make_key_getter(std::span<const Record> records) {
  return [data = records.data()](std::size_t i) -> const auto& { return data[i].first; };
}

struct NoValue {};

[[noreturn]] void throw_key_table_full(std::size_t key_count);

/// Numbers keys in order of first appearance, and stores a value for each. It is fastest while it fits the processor's
/// cache, which a narrow `Slot` helps.
template <class K, class Value = NoValue, class Slot = std::uint32_t>
class KeyTable {
 public:
  /// The index of a missing key, and the maximum number of keys.
  static constexpr std::uint32_t absent = std::numeric_limits<Slot>::max();

  KeyTable() { clear(0); }

  /// Empties the table in time proportional to `record_count`, the number of records that will be looked up next.
  void clear(std::uint64_t record_count) {
    entries_.clear();
    arena_.clear();
    entries_.reserve(std::min<std::uint64_t>(record_count, max_initial_bytes / sizeof(Entry)));
    const std::size_t max_slot_count = std::max(max_initial_bytes / sizeof(Slot), slots_.size());
    reset_slots(std::clamp<std::size_t>(std::bit_ceil(8 * record_count), 16, max_slot_count));
  }

  /// Sizes an empty table for `key_count` keys.
  void reserve(std::size_t key_count) {
    assert(entries_.empty());
    std::size_t slot_count = 16;
    while (slot_count < max_slots && compute_capacity(slot_count) < key_count) slot_count *= 2;
    reset_slots(slot_count);
  }

  /// Returns the index of `key`, or `absent`.
  std::uint32_t find(const View<K>& key, const Probe<K>& probe) const {
    for (std::size_t slot = probe.hash & mask_; slots_[slot] != absent; slot = (slot + 1) & mask_) {
      if (probe.matches(key, entries_[slots_[slot]].key)) return slots_[slot];
    }
    return absent;
  }

  /// Calls `on_found(i, index)` or `on_missing(i, probe)` for each of `count` keys, which `get_key_by_index(i)`
  /// returns. `on_missing` may `add` the key. The calls for equal keys are in input order, and so are the calls to
  /// `on_missing`.
  template <class GetKey, class OnFound, class OnMissing>
  void find_all(std::size_t count, GetKey get_key_by_index, OnFound on_found, OnMissing on_missing) {
    // Most keys are in the first slot probed. Matching those without a branch lets the cache misses overlap.
    std::array<Probe<K>, chunk_keys> probes;
    std::array<std::uint32_t, chunk_keys> candidates;
    std::size_t start = 0;  // the candidate for an empty slot is the last key, which must exist
    for (; start < count && entries_.empty(); ++start) on_missing(start, Probe<K>::from_key(get_key_by_index(start)));
    for (; start < count; start += chunk_keys) {
      const std::size_t size = std::min(count - start, chunk_keys);
      const Slot* const slots = slots_.data();
      const Entry* const entries = entries_.data();
      const std::size_t mask = mask_;
      const auto last = static_cast<std::uint32_t>(entries_.size() - 1);
      for (std::size_t i = 0; i < size; ++i) {
        probes[i] = Probe<K>::from_key(get_key_by_index(start + i));
        __builtin_prefetch(reinterpret_cast<const char*>(&get_key_by_index(start + i)) + read_ahead_bytes);
        __builtin_prefetch(slots + (probes[i].hash & mask));
      }
      for (std::size_t i = 0; i < size; ++i) {
        candidates[i] = std::min<std::uint32_t>(slots[probes[i].hash & mask], last);
        __builtin_prefetch(entries + candidates[i]);
      }
      std::uint64_t match_mask = 0;
      for (std::size_t i = size; i-- > 0;)
        match_mask =
            2 * match_mask + probes[i].matches_quickly(get_key_by_index(start + i), entries[candidates[i]].key);
      for (std::uint64_t pending = match_mask; pending != 0; pending &= pending - 1) {
        const std::size_t i = std::countr_zero(pending);
        on_found(start + i, candidates[i]);
      }
      for (std::uint64_t pending = ~match_mask & ~std::uint64_t{0} >> (chunk_keys - size); pending != 0;
           pending &= pending - 1) {
        const std::size_t i = std::countr_zero(pending);
        const std::uint32_t index = find(get_key_by_index(start + i), probes[i]);
        if (index == absent) {
          on_missing(start + i, probes[i]);
        } else {
          on_found(start + i, index);
        }
      }
    }
  }

  /// Sets `indices[i]` to the index of `get_key_by_index(i)`, adding the keys that are new.
  template <class GetKey>
  void number_all(std::size_t count, GetKey get_key_by_index, std::uint32_t* indices) {
    find_all(
        count, get_key_by_index, [&](std::size_t i, std::uint32_t index) { indices[i] = index; },
        [&](std::size_t i, const Probe<K>& probe) { indices[i] = add(get_key_by_index(i), probe); });
  }

  /// Adds a copy of `key`, which must be missing, and returns its index.
  RK_INLINE std::uint32_t add(const View<K>& key, const Probe<K>& probe, Value&& value = {}) {
    const auto index = static_cast<std::uint32_t>(entries_.size());
    entries_.push(Entry{probe.store(key, arena_), std::move(value)});
    if (index >= capacity_) [[unlikely]] {
      grow();
    } else {
      insert_slot(probe.hash, index);
    }
    return index;
  }

  std::size_t size() const { return entries_.size(); }
  /// Valid until a key is added.
  decltype(auto) get_key(std::size_t index) const { return Probe<K>::get_view(entries_[index].key); }
  Value& get_value(std::size_t index) const { return entries_[index].value; }

 private:
  struct Entry {
    typename Probe<K>::Stored key;
    [[no_unique_address]] Value value;
  };
  static constexpr std::size_t max_slots = std::size_t{1} << 31;
  /// Up to this size, an array that proves too large costs less than growing a small one.
  static constexpr std::size_t max_initial_bytes = 128 << 10;
  static constexpr std::size_t chunk_keys = 64;
  static constexpr std::size_t read_ahead_bytes = 1536;

  /// A collision costs a mispredicted branch, so the load factor is lower while the slots fit the cache.
  static std::size_t compute_capacity(std::size_t slot_count) {
    return slot_count / (slot_count * sizeof(Slot) < (256 << 10) ? 8 : 4);
  }

  void insert_slot(std::uint64_t hash, std::uint32_t index) {
    std::size_t slot = hash & mask_;
    while (slots_[slot] != absent) slot = (slot + 1) & mask_;
    slots_[slot] = static_cast<Slot>(index);
  }

  void reset_slots(std::size_t count) {
    slots_.clear();
    slots_.resize(count);
    std::memset(slots_.data(), 0xff, count * sizeof(Slot));
    mask_ = count - 1;
    capacity_ = compute_capacity(count);
  }

  [[gnu::noinline]] void grow() {
    if (slots_.size() == max_slots) throw_key_table_full(size());
    reset_slots(slots_.size() * 2);
    for (std::uint32_t index = 0; index < size(); ++index) insert_slot(Probe<K>::from_key(get_key(index)).hash, index);
  }

  Array<Slot> slots_;
  std::size_t mask_ = 0;
  std::size_t capacity_ = 0;
  Array<Entry> entries_;
  Arena arena_;
};

/// A bucket that is too large for a table is split into this many sub-buckets, recursively if necessary.
inline constexpr std::uint32_t sub_bucket_count = 32;
constexpr std::uint32_t compute_sub_bucket(std::uint64_t hash, std::uint32_t depth) {
  return scale_hash(mix_bits(hash + depth + 1), sub_bucket_count);
}

}  // namespace rekindle::detail
