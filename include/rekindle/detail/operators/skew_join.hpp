#pragma once

#include <rekindle/detail/operators/join.hpp>
#include <rekindle/detail/operators/key_sampling.hpp>

// A join that spreads the left records of frequent keys over several partitions, and replicates their right records.
// Keys are identified by their hash: one that collides with a frequent key is spread too, on both sides.
namespace rekindle::detail {

/// The spec of a value node: the hashes of the frequent keys in ascending order, each with its partition count.
struct FrequentKeys {
  std::vector<std::pair<std::uint64_t, PartitionId>> spreads;
};

/// Maps each key to one bucket in each of the partitions over which it is spread.
class SpreadRouter : public RouterBase {
 public:
  /// `Partitioning::custom` is the node of `FrequentKeys`.
  using RouterBase::RouterBase;

  /// Returns the number of partitions of the key with `hash`.
  PartitionId get_spread(std::uint64_t hash) const {
    const auto& spreads = static_cast<const OperatorFor<FrequentKeys>&>(*custom_).spec.spreads;
    const auto found = std::ranges::lower_bound(spreads, hash, {}, [](const auto& entry) { return entry.first; });
    return found != spreads.end() && found->first == hash ? found->second : 1;
  }
  /// Returns bucket `index` of `spread`. They are evenly spaced, because a worker owns adjacent partitions.
  std::uint32_t get_bucket(std::uint64_t hash, PartitionId index, PartitionId spread) const {
    PartitionId partition = scale_hash(hash, partition_count_);
    if (index != 0) partition = (partition + std::uint64_t{index} * partition_count_ / spread) % partition_count_;
    return compute_bucket(partition, buckets_per_partition_, hash);
  }
};

/// Writes each record to one of its key's buckets, selected by its position, or to all of them if `Replicates`.
template <class K, class V, bool Replicates>
struct WriteSpread {
  using T = std::pair<K, V>;
  SpreadRouter router;

  Block materialize_range(ScopeSequence& scopes) const {
    return write_range(scopes, router.get_bucket_count(), [this](Scope& scope, BucketWriter& writer) {
      std::uint64_t position = std::uint64_t{scope.partition} << 40;
      read_input<T>(scope).for_each([&](Arg<T> record) {
        const std::uint64_t hash = key_hash<K>(record.first);
        const PartitionId spread = router.get_spread(hash);
        const PartitionId first = Replicates ? 0 : scale_hash(mix_bits(position++), spread);
        for (PartitionId index = first; index < (Replicates ? spread : first + 1); ++index)
          writer.add<T>(router.get_bucket(hash, index, spread), record);
      });
    });
  }
};

/// The `GetKey` that samples hashes.
template <class K, class V>
struct PairKeyHash {
  using Key = std::uint64_t;
  Key operator()(Arg<std::pair<K, V>> record) const { return key_hash<K>(record.first); }
};

/// The hash of a sampled key, and the number of records that it represents.
using HashSample = std::pair<std::uint64_t, std::uint64_t>;
/// `sample_keys` with `PairKeyHash`.
using SampleHashes = void (*)(CallSite site, const NodePtr& parent, std::uint64_t bucket_count,
                              FunctionRef<void(const HashSample&)> receive);

/// Adds the node of the `FrequentKeys` of `parent`, which the first job that needs it samples. Returns its router.
SpreadRouter add_spread_router(CallSite site, const NodePtr& parent, PartitionId partition_count, SampleHashes sample);

/// Adds the shuffles of both inputs, with the map sides `write_left` and `write_right`, and their reader `join`.
NodePtr add_skew_join(const char* name, CallSite site, const NodePtr& left, SpecRef write_left, const NodePtr& right,
                      SpecRef write_right, PartitionId partition_count, SpecRef join);

template <JoinKind Kind, class K, class V, class W>
auto skew_join_impl(const char* name, CallSite site, const Rdd<std::pair<K, V>>& left,
                    const Rdd<std::pair<K, W>>& right, std::optional<std::int64_t> partitions) {
  using Spec = Join<K, V, W, Kind>;
  static_assert(!Spec::keeps_right, "a replicated right record would be unmatched in some partitions");
  const PartitionId partition_count =
      choose_hash_partitioning(partitions, std::max(left.node()->partitions, right.node()->partitions)).partitions;
  const NodePtr sampled = persist_for_sampling(name, site, left.node(), Concatenate<std::pair<K, V>>{});
  const SpreadRouter router =
      add_spread_router(site, sampled, partition_count, sample_keys<std::pair<K, V>, PairKeyHash<K, V>>);
  const Spec join{{.bucket_count = compute_buckets_per_partition(partition_count), .shuffled_mask = 0b11}};
  return Rdd<typename Spec::Out>(add_skew_join(name, site, sampled, WriteSpread<K, V, false>{router}, right.node(),
                                               WriteSpread<K, W, true>{router}, partition_count, join));
}

}  // namespace rekindle::detail
