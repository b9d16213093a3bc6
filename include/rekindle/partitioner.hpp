#pragma once

#include <rekindle/detail/execution/node.hpp>
#include <rekindle/detail/memory/bucket_writer.hpp>
#include <rekindle/detail/serialization/keys.hpp>

namespace rekindle {
namespace detail {

/// Returns `count`. Throws `InputError` unless it is from 1 to the maximum partition count.
PartitionId validate_partition_count(std::int64_t count);

/// The worker's side of a partitioner other than hashing.
template <class K>
struct KeyRouter : Operator {
  virtual std::size_t get_partition(const View<K>& key) const = 0;
};

/// Overloaded for a partitioner that needs initialisation after it has been deserialised.
void prepare_partitioner(auto&) {}

/// Checkpoints store the `typeid` name of this template's instances, so its name and parameters are fixed.
template <class K, class Custom>
struct RouterFor final : KeyRouter<K> {
  static std::unique_ptr<Operator> create(std::string_view bytes) {
    auto router = make_as<Operator, RouterFor>();
    Custom& loaded = static_cast<RouterFor&>(*router).custom = from_bytes<Custom>(bytes);
    prepare_partitioner(loaded);
    return router;
  }
  inline static const std::uint32_t factory = register_factory(&create, typeid(RouterFor).name());

  std::size_t get_partition(const View<K>& key) const override { return static_cast<std::size_t>(custom(key)); }
  Custom custom{};
};

/// Returns a string that is equal for partitioners of one type with equal members.
std::string make_partitioner_identity(std::uint32_t factory, const std::string& bytes);

/// Returns the partitioning of a user's partitioner, whose `RouterFor` has the ordinal `factory`, and adds its node.
Partitioning make_custom_partitioning(CallSite site, std::int64_t partition_count, std::uint32_t factory,
                                      const void* custom, std::string (*encode)(const void* custom));
/// Returns hash partitioning. Throws `InputError` if `partition_count` is out of range.
Partitioning make_hash_partitioning(std::int64_t partition_count);
/// Returns hash partitioning into `requested_count` partitions if provided, else into `default_count`, or 1 if that is
/// 0.
Partitioning choose_hash_partitioning(std::optional<std::int64_t> requested_count, PartitionId default_count);
/// Returns the partitioning for a shuffle of `inputs` if the user specifies none: the largest that an input already
/// has, or else hashing into as many partitions as the largest input.
Partitioning choose_default_partitioning(const std::vector<NodePtr>& inputs);
/// Returns `requested` unless it is unspecified, and then the default partitioning of `inputs`.
Partitioning resolve_partitioning(const Partitioning& requested, std::initializer_list<const NodePtr*> inputs);

/// A shuffle splits each partition further, into buckets whose hash tables fit the processor's cache.
constexpr std::uint32_t compute_buckets_per_partition(PartitionId partition_count) {
  return std::bit_floor(std::max<std::uint32_t>(1, 256 / partition_count));
}

[[noreturn]] void throw_partition_out_of_range(std::size_t partition, PartitionId partition_count);

/// The part of a `Router` that is independent of the key type.
class RouterBase {
 public:
  RouterBase();
  RouterBase(const Partitioning& partitioning, std::uint32_t buckets_per_partition);
  /// Splits a single partition into `bucket_count` buckets.
  explicit RouterBase(std::uint32_t bucket_count);
  RouterBase(const RouterBase&);
  RouterBase& operator=(const RouterBase&);
  ~RouterBase();

  std::uint32_t get_bucket_count() const { return partition_count_ * buckets_per_partition_; }

  void save(OutputArchive& archive) const;
  void load(InputArchive& archive);

 protected:
  /// Partitions use the high bits of `hash` and hash tables its low bits, so buckets use the bits in between.
  static std::uint32_t compute_bucket(PartitionId partition, std::uint32_t buckets_per_partition, std::uint64_t hash) {
    return partition * buckets_per_partition + (static_cast<std::uint32_t>(hash >> 24) & (buckets_per_partition - 1));
  }

  PartitionId partition_count_ = 1;
  std::uint32_t buckets_per_partition_ = 1;
  NodePtr custom_node_;                     ///< on the driver; null for hashing
  std::shared_ptr<const Operator> custom_;  ///< on a worker; null for hashing
};

/// Maps each key to its partition and bucket. It is serialised as a member of a spec.
template <class K>
class Router : public RouterBase {
 public:
  using RouterBase::RouterBase;

  const KeyRouter<K>* get_custom() const { return static_cast<const KeyRouter<K>*>(custom_.get()); }
  PartitionId get_partition(const View<K>& key, std::uint64_t hash) const {
    if (!custom_) return scale_hash(hash, partition_count_);
    const std::size_t partition = get_custom()->get_partition(key);
    if (partition >= partition_count_) throw_partition_out_of_range(partition, partition_count_);
    return static_cast<PartitionId>(partition);
  }
  std::uint32_t get_bucket(const View<K>& key, std::uint64_t hash) const {
    return compute_bucket(get_partition(key, hash), buckets_per_partition_, hash);
  }
  /// Adds each of `records` to its key's bucket, shifted right by `shift`.
  template <class V>
  void route(std::span<const View<std::pair<K, V>>> records, BucketWriter& writer, int shift = 0) const {
    using T = std::pair<K, V>;
    if (custom_) {
      writer.add_all<T>(records, [this, shift](const View<T>& pair) {
        return get_bucket(pair.first, key_hash<K>(pair.first)) >> shift;
      });
      return;
    }
    writer.add_all<T>(records,
                      [partitions = partition_count_, buckets = buckets_per_partition_, shift](const View<T>& pair) {
                        const std::uint64_t hash = key_hash<K>(pair.first);
                        return compute_bucket(scale_hash(hash, partitions), buckets, hash) >> shift;
                      });
  }
};

}  // namespace detail

/// Partitions keys by their hash, as the operations by key do by default.
struct HashPartitioner {
  std::size_t partitions;  ///< the partition count

  /// Returns the partition of `key`, which must have the RDD's key type or be a view of it.
  template <class X>
  std::size_t get_partition(const X& key) const {
    return detail::scale_hash(detail::key_hash<Owned<X>>(key), static_cast<std::uint32_t>(partitions));
  }
};

/// Maps keys of type K to partitions. The operations by key take one, so they accept all that converts to it.
template <class K>
class Partitioner {
 public:
  /// Leaves the choice to the operation.
  Partitioner() = default;
  /// Hashes into `partition_count` partitions. Throws `InputError` if that is out of range.
  Partitioner(std::integral auto partition_count)
      : partitioning_(detail::make_hash_partitioning(static_cast<std::int64_t>(partition_count))) {}
  /// Hashes into `hash.partitions` partitions.
  Partitioner(HashPartitioner hash) : Partitioner(hash.partitions) {}
  /// Uses a serialisable struct that has `std::size_t partitions() const` and `std::size_t operator()(key) const`.
  template <class Custom>
    requires requires(const Custom& custom, const View<K>& key) {
      custom.partitions();
      custom(key);
    }
  Partitioner(const Custom& custom, CallSite site = {})
      : partitioning_(detail::make_custom_partitioning(site, static_cast<std::int64_t>(custom.partitions()),
                                                       detail::RouterFor<K, Custom>::factory, &custom,
                                                       detail::encode_erased<Custom>)) {}
  /// For operator implementations.
  explicit Partitioner(detail::Partitioning partitioning) : partitioning_(std::move(partitioning)) {}

  /// Returns the partition count, or 0 if the choice is left to the operation.
  std::size_t partitions() const { return partitioning_.partitions; }
  /// Whether keys are partitioned by their hash.
  bool is_hash() const { return !partitioning_.custom; }
  /// Whether both map every key to the same partition: they have one type and equal members.
  bool operator==(const Partitioner&) const = default;

  /// For operator implementations. Returns the partitioning for a shuffle of `inputs`.
  detail::Partitioning resolve(std::initializer_list<const detail::NodePtr*> inputs) const {
    return detail::resolve_partitioning(partitioning_, inputs);
  }

 private:
  detail::Partitioning partitioning_;
};

}  // namespace rekindle
