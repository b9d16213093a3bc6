#pragma once

#include <numeric>
#include <rekindle/detail/operators/key_table.hpp>
#include <rekindle/detail/operators/repartition.hpp>
#include <rekindle/detail/operators/scatter.hpp>

// The common part of grouping and joining: gathering each key's records, in fragments that fit a hash table.
namespace rekindle::detail {

/// Which inputs of a regrouping node arrive by a shuffle; the others are already partitioned.
struct RegroupPlan {
  std::uint32_t bucket_count = 1;
  std::uint32_t shuffled_mask = 0;
};

/// `add_keyed_shuffle<K, V>` for some K and V.
using AddKeyedShuffle = NodePtr (*)(const char* name, CallSite site, const NodePtr& parent,
                                    const Partitioning& partitioning, std::uint32_t buckets_per_partition);

/// As `add_regroup`. `add_shuffles` has one element for each parent, and `plan` is the member of `spec`.
NodePtr add_regroup_impl(const char* name, CallSite site, ParentList parents,
                         std::initializer_list<AddKeyedShuffle> add_shuffles, const Partitioning& partitioning,
                         SpecRef spec, RegroupPlan& plan);

/// Adds a node that gathers the keys of `parents`, whose value types are `Vs...`. It shuffles those that do not already
/// have `partitioning`. `spec` has a member `plan`, which this sets.
template <class K, class... Vs, class Spec>
NodePtr add_regroup(const char* name, CallSite site, ParentList parents, const Partitioning& partitioning, Spec spec) {
  return add_regroup_impl(name, site, parents, {add_keyed_shuffle<K, Vs>...}, partitioning, spec, spec.plan);
}

inline constexpr std::uint64_t max_fragment_bytes = 4 << 20;
inline constexpr std::uint64_t max_fragment_records = 1 << 18;

/// Splits a partition's inputs into fragments that hold all records of their keys. In each fragment, either the inputs
/// from `first_loaded` on are small together, or there is only one key.
template <class K, class... Vs>
class FragmentQueue {
 public:
  static constexpr std::size_t input_count = sizeof...(Vs);
  struct Fragment {
    std::array<Block, input_count> blocks;
    std::uint32_t depth = 0;
    bool has_single_key = false;
  };

  FragmentQueue(Scope& scope, RegroupPlan plan, std::size_t first_loaded = 0) : first_loaded_(first_loaded) {
    add_fragments(plan.bucket_count, 0, [&]<class V>(std::type_identity<V>, std::size_t input) {
      if ((plan.shuffled_mask >> input & 1) != 0) return scope.get_stored_input(input);
      if (plan.bucket_count == 1) return materialize_input<std::pair<K, V>>(scope, input);
      BucketWriter writer(plan.bucket_count);
      write_buckets<K, V>(read_input<std::pair<K, V>>(scope, input), Router<K>(plan.bucket_count), writer);
      return writer.finish();
    });
  }

  std::optional<Fragment> next() {
    while (!pending_.empty()) {
      Fragment fragment = std::move(pending_.back());
      pending_.pop_back();
      if (fragment.has_single_key || is_small(fragment)) return fragment;
      split(fragment);
    }
    return std::nullopt;
  }

  void push(Fragment fragment) { pending_.push_back(std::move(fragment)); }

  bool is_small(const Fragment& fragment) const {
    std::uint64_t size_bytes = 0;
    std::uint64_t record_count = 0;
    for (const Block& block : std::span(fragment.blocks).subspan(first_loaded_)) {
      size_bytes += count_block_bytes(block);
      record_count += count_block_records(block);
    }
    return record_count <= 1 || (size_bytes <= max_fragment_bytes && record_count <= max_fragment_records);
  }

 private:
  template <class BucketInput>
  void add_fragments(std::uint32_t count, std::uint32_t depth, BucketInput bucket_input) {
    std::size_t input = 0;
    std::array<std::vector<Block>, input_count> split{
        split_by_bucket(bucket_input(std::type_identity<Vs>{}, input++), count)...};
    for (std::size_t bucket = count; bucket-- > 0;) {
      Fragment fragment{{}, depth, depth > 0 && bucket == sub_bucket_count};
      for (std::size_t i = 0; i < input_count; ++i) fragment.blocks[i] = std::move(split[i][bucket]);
      if (!std::ranges::all_of(fragment.blocks, &Block::empty)) pending_.push_back(std::move(fragment));
    }
  }

  /// The most probable skewed key gets a separate fragment, which also guarantees progress.
  void split(Fragment& fragment) {
    const K pivot = find_majority_key(fragment);
    std::size_t input_index = 0;
    if ((has_only_key<Vs>(fragment.blocks[input_index++], pivot) && ...)) {
      pending_.push_back({std::move(fragment.blocks), fragment.depth, true});
      return;
    }
    const auto get_bucket = [&pivot, depth = fragment.depth](const auto& record) {
      return key_equal<K>(record.first, pivot) ? sub_bucket_count
                                               : compute_sub_bucket(key_hash<K>(record.first), depth);
    };
    add_fragments(sub_bucket_count + 1, fragment.depth + 1, [&]<class V>(std::type_identity<V>, std::size_t input) {
      BucketWriter writer(sub_bucket_count + 1);
      auto records = read_block<std::pair<K, V>>(*Task::current(), std::exchange(fragment.blocks[input], {}));
      while (!records.peek().empty()) writer.add_all<std::pair<K, V>>(records.next_batch(), get_bucket);
      return writer.finish();
    });
  }

  template <class V>
  static bool has_only_key(const Block& block, const K& key) {
    bool has_no_other_key = true;
    for (std::size_t i = 0; i < block.size() && has_no_other_key; ++i) {
      for_each_record<std::pair<K, V>>(
          {block[i]}, [&](const auto& record) { has_no_other_key &= key_equal<K>(record.first, key); });
    }
    return has_no_other_key;
  }

  /// The Boyer-Moore majority vote over the middle records of each loaded input.
  K find_majority_key(const Fragment& fragment) const {
    K candidate{};
    std::size_t vote_count = 0;
    std::size_t input = 0;
    const auto vote = [&]<class V>(std::type_identity<V>) {
      using Record = std::pair<K, V>;
      if (input++ < first_loaded_) return;
      Block block = fragment.blocks[input - 1];
      const std::uint64_t record_count = count_block_records(block);
      const std::uint64_t sample_count = std::min(max_vote_records, (record_count + 7) / 8);
      remove_first_records<Record>(block, (record_count - sample_count) / 2);
      for_each_record<Record>(remove_first_records<Record>(block, sample_count), [&](const auto& record) {
        if (vote_count == 0) candidate = own<K>(record.first);
        if (key_equal<K>(record.first, candidate)) {
          ++vote_count;
        } else {
          --vote_count;
        }
      });
    };
    (vote(std::type_identity<Vs>{}), ...);
    return candidate;
  }

  static constexpr std::uint64_t max_vote_records = 1024;
  std::size_t first_loaded_;
  std::vector<Fragment> pending_;
};

/// One input of a fragment in memory: its values by key index, each key's in input order.
template <class K, class V>
class Groups {
 public:
  /// Adds the block's keys to `keys`, which may also hold those of other inputs.
  void load(const Block& block, KeyTable<K>& keys) {
    load_views<std::pair<K, V>>(block, records_, pins_);
    indices_.resize(records_.size());
    keys.number_all(records_.size(), make_key_getter(records_.span()), indices_.data());

    starts_.assign(keys.size() + 2, 0);
    std::uint32_t* const starts = starts_.data();
    const std::uint32_t* const indices = indices_.data();
    scatter(
        indices_.size(), [&](std::size_t i) { return starts + indices[i] + 2; },
        [](std::size_t, auto* size) { ++*size; });
    std::partial_sum(starts_.begin(), starts_.end(), starts);
    values_.resize(indices_.size());
    scatter(
        indices_.size(), [&](std::size_t i) { return starts[indices[i] + 1]++; },
        [&](std::size_t i, std::uint32_t position) { values_[position] = std::move(records_[i].second); });
  }

  /// As `load`, but faster. Requires that all inputs hold only one key.
  void load_single_key(const Block& block, KeyTable<K>& keys) {
    pins_.clear();
    values_.clear();
    values_.resize(count_block_records(block));
    View<V>* value = values_.data();
    const auto add = [&](View<std::pair<K, V>>&& record) {
      if (keys.size() == 0) keys.add(record.first, Probe<K>::from_key(record.first));
      *value++ = std::move(record.second);
    };
    for_each_record<std::pair<K, V>>(block, add, &pins_);
    starts_ = {0, static_cast<std::uint32_t>(values_.size()), 0};
  }

  std::span<const View<V>> operator[](std::size_t index) const {
    if (index + 2 >= starts_.size()) return {};
    return {values_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }

 private:
  std::vector<std::shared_ptr<const char>> pins_;
  Array<std::uint32_t> indices_;
  Array<View<std::pair<K, V>>> records_;
  Array<View<V>> values_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace rekindle::detail
