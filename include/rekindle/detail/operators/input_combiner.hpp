#pragma once

#include <rekindle/detail/operators/combiner_table.hpp>
#include <rekindle/detail/operators/repartition.hpp>

namespace rekindle::detail {

/// Folds a stream of (K, V) into (K, C). The first keys to appear, which include the frequent ones, are combined
/// immediately. The others are first stored by group of buckets, so that every table fits the cache.
///
/// With `TableOverflow::split`, each key gets one combiner. With `pass_through`, which requires `ExactSteps`, a key may
/// get several, but the first ones of a bucket's keys are in the order in which those first appear in the stream.
template <class K, class V, class C, class Steps>
class InputCombiner {
 public:
  using In = std::pair<K, V>;
  using Out = std::pair<K, C>;
  using Groups = BucketCombiner<K, V, C, Steps>;

  InputCombiner(const Steps& steps, const Router<K>& router, TableOverflow overflow_policy)
      : router_(router),
        group_shift_(compute_group_shift(router.get_bucket_count())),
        group_count_(count_groups(router.get_bucket_count(), group_shift_)),
        eager_table_(steps),
        groups_(steps, overflow_policy, !ExactSteps<Steps>) {}

  /// Appends the first input of `scope` to the stream.
  [[gnu::noinline]] void add_input(Scope& scope) {
    // The strategy changes only at fixed record counts, so that it is independent of batch boundaries.
    for (Records<In> input = read_input<In>(scope); !input.peek().empty();) {
      const std::size_t max_count = adaptation_interval - record_count_ % adaptation_interval;
      const auto records = input.peek().first(std::min(input.peek().size(), max_count));
      if (is_eager_) {
        combine(records);
      } else {
        router_.template route<V>(records, *values_, group_shift_);
      }
      input.skip(records.size());
      record_count_ += records.size();
      if (record_count_ % adaptation_interval == 0) adapt_strategy(scope.task);
    }
  }

  /// Adds the combiners to their buckets, and starts a new stream.
  void flush(Task& task, BucketWriter& output) {
    if (can_start_deferred && values_ && is_eager_) defer_eager_table();
    write_table(eager_table_, output, 0);
    eager_table_.clear(eager_table_.size());
    const std::uint64_t folded_key_count = values_ ? fold_deferred(task, output, 0) : 0;
    // The next stream probably resembles this one.
    is_eager_ =
        !can_start_deferred || folded_key_count < std::max<std::uint64_t>(adaptation_interval, record_count_ / 2);
    if (is_eager_) values_.reset();
    record_count_ = miss_count_ = folded_bytes_ = 0;
  }

  /// Returns an object whose `table` has the first combiners, and which folds the others on demand.
  Groups finish() && {
    if (values_) groups_.push_buckets(std::move(combiners_), values_->finish(), group_count_);
    groups_.table = std::move(eager_table_);
    return std::move(groups_);
  }

 private:
  using Table = CombinerTable<K, V, C, Steps>;
  struct Rejected {
    const View<In>* record;
    std::uint64_t hash;
  };
  /// Whether a stream may skip the eager table, depending on the previous one. That must not change the order of the
  /// output, and it does not if all keys of a stream that exceeds one table pass through `groups_`: each of those
  /// tables then takes the first keys by appearance, as long as their sizes do not depend on what has been merged.
  static constexpr bool can_start_deferred = !ExactSteps<Steps> && Flat<C>;
  static constexpr std::size_t adaptation_interval = 1 << 16;
  static constexpr std::uint64_t min_fold_bytes = 192 << 20;

  void combine(std::span<const View<In>> records) {
    rejected_.resize(records.size());
    Rejected* end = rejected_.data();
    eager_table_.add_values(records, [&end](const View<In>& record, std::uint64_t hash) { *end++ = {&record, hash}; });
    const std::span<const Rejected> rejected(rejected_.data(), end);
    if (rejected.empty()) return;
    if (!values_) values_.emplace(group_count_);
    values_->add_each<In>(
        rejected.size(),
        [rejected, &router = router_, shift = group_shift_](std::size_t i) {
          return router.get_bucket(rejected[i].record->first, rejected[i].hash) >> shift;
        },
        [rejected](std::size_t i) -> const View<In>& { return *rejected[i].record; });
    miss_count_ += rejected.size();
  }

  void adapt_strategy(Task& task) {
    if (std::exchange(miss_count_, 0) > adaptation_interval / 2) defer_eager_table();
    if (!values_ || values_->count_record_bytes() <= std::max(min_fold_bytes, 2 * folded_bytes_)) return;
    BucketWriter writer(group_count_);
    fold_deferred(task, writer, group_shift_);
    combiners_ = writer.finish();
    folded_bytes_ = count_block_bytes(combiners_);
  }

  void defer_eager_table() {
    BucketWriter writer(group_count_);
    write_table(eager_table_, writer, group_shift_);
    Block later_combiners = std::exchange(combiners_, writer.finish());
    append(combiners_, std::move(later_combiners));
    eager_table_.clear(0);
    is_eager_ = false;
  }

  /// Moves `combiners_` and `values_` to `writer`, by bucket shifted right by `shift`. Returns the total size of the
  /// tables.
  [[gnu::noinline]] std::uint64_t fold_deferred(Task& task, BucketWriter& writer, int shift) {
    std::uint64_t key_count = 0;
    groups_.push_buckets(std::exchange(combiners_, {}), values_->finish(), group_count_);
    while (groups_.fold_next(task)) {
      write_table(groups_.table, writer, shift, shift == group_shift_ ? groups_.get_bucket() : unknown_bucket);
      key_count += groups_.table.size();
      if constexpr (ExactSteps<Steps>) {
        CombineFragment overflow = groups_.take_overflow();
        append(overflow.combiners, std::move(overflow.values));
        write_buckets<K, C>(read_block<Out>(task, std::move(overflow.combiners)), router_, writer, shift);
      }
    }
    return key_count;
  }

  /// `common_bucket` is that of all keys, after the shift, if it is known.
  [[gnu::noinline]] void write_table(const Table& table, BucketWriter& writer, int shift,
                                     std::uint32_t common_bucket = unknown_bucket) const {
    table.write(writer, [&router = router_, shift, common_bucket](const View<K>& key) {
      return common_bucket != unknown_bucket ? common_bucket : router.get_bucket(key, key_hash<K>(key)) >> shift;
    });
  }

  static constexpr std::uint32_t unknown_bucket = ~std::uint32_t{0};
  const Router<K>& router_;
  int group_shift_;
  std::uint32_t group_count_;
  Table eager_table_;
  Array<Rejected> rejected_;  ///< the records of the current batch that did not fit `eager_table_`
  bool is_eager_ = true;
  std::uint64_t record_count_ = 0;
  std::size_t miss_count_ = 0;          ///< in the current interval
  std::optional<BucketWriter> values_;  ///< by group; empty while `eager_table_` takes all records
  Block combiners_;                     ///< by group; they precede `values_`
  std::uint64_t folded_bytes_ = 0;
  Groups groups_;
};

}  // namespace rekindle::detail
