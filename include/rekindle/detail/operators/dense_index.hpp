#pragma once

#include <rekindle/detail/operators/exact_merge.hpp>
#include <rekindle/detail/operators/repartition.hpp>

// Reducing by keys that are indices of an array, which needs neither hashing nor sorting.
namespace rekindle::detail {

/// Splits [0, size) into partitions as `range` does, and each of those into buckets whose values fit the cache.
struct IndexBuckets {
  std::uint64_t size;
  std::uint32_t buckets_per_partition;
  std::uint32_t bucket_count;

  /// Throws `InputError` if `size` is negative or exceeds 2^36.
  static IndexBuckets plan(std::int64_t size, PartitionId partition_count, std::size_t value_bytes);
  std::uint64_t get_start(std::uint32_t bucket) const { return slice_start(size, bucket, bucket_count); }
  /// The inverse of `get_start`. The product has at most 36 + 26 bits.
  std::uint32_t get_bucket(std::uint64_t index) const {
    return static_cast<std::uint32_t>(((index + 1) * bucket_count - 1) / size);
  }
  [[noreturn]] void throw_out_of_range(std::int64_t key) const;
};

/// A value, or none yet, for each index of a range.
template <class V, class Fn>
class DenseValues {
 public:
  void reset(std::size_t size) {
    values_.resize(size);
    present_.assign(size, Present::no);
  }
  std::size_t size() const { return present_.size(); }
  const V* find(std::size_t index) const { return present_[index] == Present::yes ? &values_[index] : nullptr; }
  void erase(std::size_t index) { present_[index] = Present::no; }

  /// Returns whether `index` had no value.
  bool add(std::size_t index, const View<V>& value, const Fn& function) {
    if (present_[index] == Present::no) {
      present_[index] = Present::yes;
      values_[index] = own<V>(value);
      return true;
    }
    if constexpr (is_checked_sum<V, Fn>) {
      carries.add(index, values_[index], value);
    } else {
      merge_into(values_[index], function, value);
    }
    return false;
  }

  Carries carries;

 private:
  enum class Present : std::uint8_t { no, yes };
  Array<V> values_;
  std::vector<Present> present_;
};

template <class K, class V, class Fn>
struct WriteIndexed {
  using Entry = std::pair<K, V>;
  static constexpr std::size_t max_combined_bytes = 16 << 20;
  IndexBuckets layout;
  Fn function;

  Block materialize_range(ScopeSequence& scopes) const {
    if (std::is_trivially_destructible_v<V> && layout.size <= max_combined_bytes / sizeof(V)) return combine(scopes);
    return write_range(scopes, layout.bucket_count, [this](Scope& scope, BucketWriter& writer) {
      const auto get_bucket = [this](Arg<Entry> entry) { return layout.get_bucket(validate_index(entry.first)); };
      for (Records<Entry> input = read_input<Entry>(scope); !input.peek().empty();)
        writer.add_all<Entry>(input.next_batch(), get_bucket);
    });
  }

 private:
  std::uint64_t validate_index(K key) const {
    if constexpr (sizeof(K) > sizeof(std::int64_t)) {
      if (key != static_cast<K>(static_cast<std::int64_t>(key))) throw Error("reduce_to_index: a key exceeds 64 bits");
    }
    if (static_cast<std::uint64_t>(key) >= layout.size) layout.throw_out_of_range(static_cast<std::int64_t>(key));
    return static_cast<std::uint64_t>(key);
  }

  Block combine(ScopeSequence& scopes) const {
    BucketWriter writer(layout.bucket_count);
    DenseValues<V, Fn> values;
    Array<std::uint32_t> present_indices;
    while (Scope* scope = scopes.next()) {
      Records<Entry> input = read_input<Entry>(*scope);
      if (values.size() == 0 && !input.peek().empty()) values.reset(layout.size);
      input.for_each([&](Arg<Entry> entry) {
        const auto index = static_cast<std::uint32_t>(validate_index(entry.first));
        if (values.add(index, entry.second, function)) present_indices.push(index);
      });
      if constexpr (!is_exact_merge<V, Fn>) flush(values, present_indices, writer);
    }
    if constexpr (is_exact_merge<V, Fn>) flush(values, present_indices, writer);
    return writer.finish();
  }

  /// Moves all of `values` to `writer`, in time proportional to their number.
  void flush(DenseValues<V, Fn>& values, Array<std::uint32_t>& present_indices, BucketWriter& writer) const {
    const auto write = [&](std::size_t index, const V& value) {
      writer.add<Entry>(layout.get_bucket(index), View<Entry>(static_cast<K>(index), make_view<V>(value)));
    };
    if (present_indices.size() > values.size() / 4) {  // sorts them, which makes all later accesses sequential
      for (std::uint32_t index = 0, count = 0; count < present_indices.size(); ++index) {
        present_indices[count] = index;
        count += values.find(index) != nullptr;
      }
    }
    for (const std::uint32_t index : present_indices.span()) {
      write(index, *values.find(index));
      values.erase(index);
    }
    present_indices.clear();
    if constexpr (is_checked_sum<V, Fn>) std::exchange(values.carries, {}).template for_each_term<V>(write);
  }
};

template <class K, class V, class Fn>
struct ReadIndexed {
  IndexBuckets layout;
  Fn function;
  V missing;

  CursorPtr<V> open(Scope& scope) const {
    return make_cursor<V>([this, &scope,
                           blocks = split_by_bucket(scope.get_stored_input(), layout.buckets_per_partition),
                           next_block = std::uint32_t{0}, values = DenseValues<V, Fn>(), next_index = std::size_t{0},
                           output = Array<View<V>>()]() mutable {
      for (; next_index == values.size() && next_block < blocks.size(); ++next_block, next_index = 0) {
        const std::uint32_t bucket = scope.partition * layout.buckets_per_partition + next_block;
        const std::uint64_t start = layout.get_start(bucket);
        values.reset(layout.get_start(bucket + 1) - start);
        for_each_record<std::pair<K, V>>(std::exchange(blocks[next_block], {}), [&](const auto& entry) {
          values.add(static_cast<std::uint64_t>(entry.first) - start, entry.second, function);
        });
        values.carries.check_overflow(8 * sizeof(V));
      }
      output.resize(std::min(values.size() - next_index, scope.task.batch_records));
      for (View<V>& view : std::span(output.data(), output.size())) {
        const V* value = values.find(next_index++);
        view = make_view<V>(value != nullptr ? *value : missing);
      }
      return output.span();
    });
  }
};

/// `requested_count` if provided, and otherwise the default partition count of `range(0, size)`.
PartitionId choose_index_partitions(const NodePtr& parent, std::int64_t size,
                                    std::optional<std::int64_t> requested_count);

template <class K, class V, class Fn>
NodePtr add_reduce_to_index(CallSite site, const NodePtr& parent, std::int64_t size, const Fn& function, V missing,
                            std::optional<std::int64_t> partitions) {
  static_cast<void>(&merge_into<V, Fn, View<V>>);  // so that its diagnostics name the user's call
  const PartitionId partition_count = choose_index_partitions(parent, size, partitions);
  const auto layout = IndexBuckets::plan(size, partition_count, sizeof(V));
  return add_shuffle_and_reader("reduce_to_index", site, parent, WriteIndexed<K, V, Fn>{layout, function},
                                ReadIndexed<K, V, Fn>{layout, function, std::move(missing)}, partition_count,
                                layout.buckets_per_partition);
}

}  // namespace rekindle::detail
