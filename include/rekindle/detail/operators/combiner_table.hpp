#pragma once

#include <rekindle/detail/memory/bucket_writer.hpp>
#include <rekindle/detail/operators/exact_merge.hpp>
#include <rekindle/detail/operators/inputs.hpp>
#include <rekindle/detail/operators/key_table.hpp>

// The hash tables that fold the values of each key. `Steps` is as for `add_combine`.
namespace rekindle::detail {

/// Steps whose combiners are values, and for which `is_exact_merge` holds.
template <class Steps>
concept ExactSteps = Steps::is_exact;
template <class Steps>
concept CheckedSumSteps = Steps::has_carries;

/// One combiner per key, in order of first appearance, up to a fixed size.
template <class K, class V, class C, class Steps>
class CombinerTable {
 public:
  using In = std::pair<K, V>;
  using Out = std::pair<K, C>;

  explicit CombinerTable(const Steps& steps) : steps_(&steps) {}

  /// Folds each value into its key's combiner. Once the table is full, the records of new keys are passed to `reject`,
  /// in order and with their hash.
  template <class Reject>
  void add_values(std::span<const View<In>> records, Reject reject) {
    combine(
        records, false, [steps = steps_](const View<V>& first) { return steps->create(first); },
        [steps = steps_](C& combiner, const View<V>& value) { steps->add(combiner, value); }, reject);
  }
  /// As `add_values`. `all_new` asserts that no key is in the table or occurs twice.
  template <class Reject>
  void add_combiners(std::span<const View<Out>> records, bool all_new, Reject reject) {
    combine(
        records, all_new, [](const View<C>& first) { return own<C>(first); },
        [steps = steps_](C& combiner, const View<C>& other) { steps->merge(combiner, other); }, reject);
  }

  /// Adds each combiner to `get_bucket(key)`. A sum that has overflowed is followed later by further terms.
  template <class GetBucket>
  void write(BucketWriter& writer, GetBucket get_bucket) const {
    writer.add_each<Out>(
        size(), [this, get_bucket](std::size_t index) { return get_bucket(table_.get_key(index)); },
        [this](std::size_t index) { return get_entry(index); });
    if constexpr (CheckedSumSteps<Steps>) {
      carries_.for_each_term<C>([&](std::size_t index, C term) {
        writer.add<Out>(get_bucket(table_.get_key(index)), View<Out>(table_.get_key(index), term));
      });
    }
  }
  /// Call once the table has received all values of its keys. Throws `Error` if a sum overflows.
  void check_overflow() const { carries_.check_overflow(8 * sizeof(C)); }

  /// As `KeyTable::clear`.
  void clear(std::uint64_t record_count) {
    table_.clear(record_count);
    carries_.clear();
    size_bytes_ = 0;
  }
  std::size_t size() const { return table_.size(); }
  auto get_entry(std::size_t index) const {
    return std::tuple<decltype(table_.get_key(index)), const C&>(table_.get_key(index), table_.get_value(index));
  }

 private:
  static constexpr std::size_t max_bytes = 4 << 20;
  static constexpr bool counts_bytes = !Flat<K> || !Flat<C> || sizeof(K) + sizeof(C) > 32;

  template <class Record, class Create, class Merge, class Reject>
  void combine(std::span<const Record> records, bool all_new, Create create, Merge merge, Reject reject) {
    const auto add = [&](std::size_t i, const Probe<K>& probe) RK_INLINE {
      const auto& [key, value] = records[i];
      if (table_.size() == table_.absent || (counts_bytes && size_bytes_ > max_bytes))
        return reject(records[i], probe.get_routing_hash(key));
      [[maybe_unused]] const std::uint32_t index = table_.add(key, probe, create(value));
      if constexpr (counts_bytes)
        size_bytes_ += compute_encoded_size<K>(key) + compute_encoded_size<C>(table_.get_value(index));
    };
    if (all_new) {
      for (std::size_t i = 0; i < records.size(); ++i) add(i, Probe<K>::from_key(records[i].first));
      return;
    }
    const auto update = [&](std::size_t i, std::uint32_t index) {
      if constexpr (CheckedSumSteps<Steps>) {
        carries_.add(index, table_.get_value(index), records[i].second);
      } else {
        merge(table_.get_value(index), records[i].second);
      }
    };
    table_.find_all(records.size(), make_key_getter(records), update, add);
  }

  const Steps* steps_;
  KeyTable<K, C, std::uint16_t> table_;
  Carries carries_;
  std::size_t size_bytes_ = 0;
};

/// All records of some keys that have yet to be folded. The combiners precede the values.
struct CombineFragment {
  Block combiners;
  Block values;
  std::uint32_t bucket = 0;
  std::uint32_t depth = 0;  ///< how many times the bucket has been split
};

/// What a `BucketCombiner` does with the records of keys that do not fit its table.
enum class TableOverflow : std::uint8_t {
  split,         ///< folds them into later tables, by sub-bucket
  pass_through,  ///< leaves them in input order, for `take_overflow`
};

/// The part of a `BucketCombiner` that is independent of the record type.
class CombineFragments {
 public:
  explicit CombineFragments(TableOverflow overflow_policy);
  CombineFragments(CombineFragments&&) noexcept;
  ~CombineFragments();

  /// Adds the buckets of both blocks, modulo `bucket_count`, to be folded next in ascending order.
  void push_buckets(Block combiners, Block values, std::uint32_t bucket_count);
  /// The bucket of the keys of the current table.
  std::uint32_t get_bucket() const { return current_.bucket; }
  /// Returns the records that were passed through while the current table was filled.
  CombineFragment take_overflow() { return std::exchange(current_, {.bucket = current_.bucket}); }

 protected:
  /// Moves the next fragment to `current_`. Returns false if there is none.
  bool start_fragment();
  /// Returns the writer for a record that does not fit the table, and the bucket for it.
  std::pair<BucketWriter*, std::uint32_t> route_rejected(std::uint64_t hash);
  /// Returns the records that have been rejected since the last call.
  Block take_rejected();
  /// Call with the rejected records in `current_`.
  void finish_fragment();

  CombineFragment current_;

 private:
  void push_split(CombineFragment fragment, std::uint32_t count);

  TableOverflow overflow_policy_;
  std::unique_ptr<BucketWriter> rejected_;  ///< null until there is a record for it
  std::vector<CombineFragment> pending_;
};

/// Folds buckets into a table, one at a time.
template <class K, class V, class C, class Steps>
class BucketCombiner : public CombineFragments {
 public:
  /// `distinct_combiners` asserts that no key has two combiners.
  BucketCombiner(const Steps& steps, TableOverflow overflow_policy, bool distinct_combiners)
      : CombineFragments(overflow_policy), table(steps), distinct_combiners_(distinct_combiners) {}

  /// Replaces the contents of `table` by the next keys. Returns false at the end.
  [[gnu::noinline]] bool fold_next(Task& task) {
    if (!start_fragment()) return false;
    table.clear(count_block_records(current_.combiners) + count_block_records(current_.values));
    fold<C>(task, current_.combiners,
            [this](auto records, auto reject) { table.add_combiners(records, distinct_combiners_, reject); });
    fold<V>(task, current_.values, [this](auto records, auto reject) { table.add_values(records, reject); });
    finish_fragment();
    return true;
  }

  CombinerTable<K, V, C, Steps> table;

 private:
  /// Leaves the rejected records in `block`.
  template <class X, class AddBatch>
  void fold(Task& task, Block& block, AddBatch add_batch) {
    if (block.empty()) return;
    const auto reject = [this](const View<std::pair<K, X>>& record, std::uint64_t hash) {
      const auto [writer, bucket] = route_rejected(hash);
      writer->template add<std::pair<K, X>>(bucket, record);
    };
    for (auto input = read_block<std::pair<K, X>>(task, std::move(block)); !input.peek().empty();)
      add_batch(input.next_batch(), reject);
    block = take_rejected();
  }

  bool distinct_combiners_;
};

}  // namespace rekindle::detail
