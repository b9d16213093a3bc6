#pragma once

#include <rekindle/detail/operators/function_ref.hpp>
#include <rekindle/detail/operators/inputs.hpp>
#include <rekindle/detail/serialization/keys.hpp>

// Sorting on one worker. All of it is stable, so the result is the same whichever path is taken.
namespace rekindle::detail {

struct SortEntry {
  std::uint64_t prefix;
  std::uint32_t index;
};

/// A stable radix sort by prefix. `scratch` must have the capacity for `entries`.
void sort_by_prefix(std::span<SortEntry> entries, SortEntry* scratch);
/// Sorts entries by `texts[index]`.
void sort_by_text(std::span<SortEntry> entries, SortEntry* scratch, const Text* texts, bool ascending);

/// A `GetKey` type has a member type `Key`, and a call operator that returns a record's key as a view into the record.
template <class T>
struct WholeRecord {
  using Key = T;
  const View<T>& operator()(const View<T>& record) const { return record; }
};
template <class T>
struct PairKey {
  using Key = typename T::first_type;
  const View<Key>& operator()(const View<T>& record) const { return record.first; }
};

template <class K>
inline bool sorts_before(const View<K>& left, const View<K>& right, bool ascending) {
  return ascending ? key_less<K>(left, right) : key_less<K>(right, left);
}

/// The buffers of a `KeySorter`, and the steps that are independent of the key type.
class KeySorterBase {
 protected:
  KeySorterBase();
  ~KeySorterBase();

  /// Each returns an array of `count` elements, which the caller fills before the corresponding sort.
  Text* prepare_texts(std::size_t count);
  SortEntry* prepare_entries(std::size_t count);
  const SortEntry* sort_texts(bool ascending);
  const SortEntry* sort_entries();
  /// After `sort_entries`, sorts each run of equal prefixes by comparing the indices of its entries.
  void sort_ties(FunctionRef<bool(std::uint32_t, std::uint32_t)> less);

 private:
  Array<Text> texts_;
  Array<SortEntry> entries_;
  Array<SortEntry> scratch_;
};

/// Computes the sorted permutation of keys in memory.
template <class K>
class KeySorter : KeySorterBase {
 public:
  /// Returns `count` entries whose indices are ordered by `get_key(index)`. They are valid until the next call.
  template <class GetKeyByIndex>
  const SortEntry* sort(std::size_t count, GetKeyByIndex get_key, bool ascending) {
    if constexpr (shape<K> == Shape::text) {
      Text* const texts = prepare_texts(count);
      for (std::uint32_t i = 0; i < count; ++i) texts[i] = get_key(i);
      return sort_texts(ascending);
    } else {
      SortEntry* const entries = prepare_entries(count);
      for (std::uint32_t i = 0; i < count; ++i)
        entries[i] = {compute_key_prefix<K>(get_key(i)) ^ (ascending ? 0 : ~0ULL), i};
      const SortEntry* const sorted = sort_entries();
      if constexpr (!has_exact_prefix<K>) {
        sort_ties([&](std::uint32_t a, std::uint32_t b) { return sorts_before<K>(get_key(a), get_key(b), ascending); });
      }
      return sorted;
    }
  }
};

/// Sorts blocks that fit in memory.
template <class T, class GetKey>
class RunSorter {
 public:
  void load(const Block& block, bool ascending) {
    load_views<T>(block, records_, pins_);
    const auto get_key = [&](std::uint32_t index) -> const auto& { return GetKey{}(records_[index]); };
    unread_ = keys_.sort(records_.size(), get_key, ascending);
    unread_count_ = records_.size();
  }

  std::span<const View<T>> next(std::size_t max_records) {
    output_.resize(std::min(max_records, unread_count_));
    for (std::size_t i = 0; i < output_.size(); ++i) output_[i] = std::move(records_[unread_[i].index]);
    if constexpr (shape<typename GetKey::Key> == Shape::text) {
      // The texts are scattered over the run, and the consumer's loop is too long to overlap their cache misses.
      for (const View<T>& record : output_.span()) {
        const Text key = GetKey{}(record);
        __builtin_prefetch(key.data(), 0, 2);
        __builtin_prefetch(key.data() + key.size() / 2, 0, 2);
        __builtin_prefetch(key.data() + key.size(), 0, 2);
      }
    }
    unread_ += output_.size();
    unread_count_ -= output_.size();
    return output_.span();
  }

 private:
  std::vector<std::shared_ptr<const char>> pins_;
  Array<View<T>> records_;
  KeySorter<typename GetKey::Key> keys_;
  const SortEntry* unread_ = nullptr;
  std::size_t unread_count_ = 0;
  Array<View<T>> output_;
};

/// Splits `block` into consecutive runs that are small enough for `RunSorter`.
std::vector<Block> split_into_runs(Block block);

/// Sorts each of `runs` with `sort_run`, and merges groups of them with `merge(first_run, run_count)` until one
/// remains.
Block sort_externally(Task& task, std::vector<Block> runs, FunctionRef<Block(const Block&)> sort_run,
                      FunctionRef<Block(Block*, std::size_t)> merge);

/// Merges sorted runs; of equal keys, those of earlier runs come first.
template <class T, class GetKey>
Block merge_runs(Task& task, Block* runs, std::size_t run_count, bool ascending) {
  using K = typename GetKey::Key;
  std::vector<Records<T>> inputs;
  std::vector<std::size_t> heap;
  for (std::size_t run = 0; run < run_count; ++run) {
    heap.push_back(run);
    inputs.push_back(read_block<T>(task, std::move(runs[run])));
  }
  const auto get_key = [&](std::size_t run) -> const View<K>& { return GetKey{}(inputs[run].peek().front()); };
  const auto is_after = [&](std::size_t a, std::size_t b) {
    return a > b ? !sorts_before<K>(get_key(a), get_key(b), ascending)
                 : sorts_before<K>(get_key(b), get_key(a), ascending);
  };
  std::make_heap(heap.begin(), heap.end(), is_after);
  BlockWriter writer;
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end(), is_after);
    const std::size_t run = heap.back();
    Records<T>& input = inputs[run];
    do {
      writer.add<T>(input.peek().front());
      input.skip(1);
    } while (!input.peek().empty() && (heap.size() == 1 || is_after(heap.front(), run)));
    if (input.peek().empty()) {
      heap.pop_back();
    } else {
      std::push_heap(heap.begin(), heap.end(), is_after);
    }
  }
  return writer.finish();
}

/// Produces the records of each bucket in turn, sorted.
template <class T, class GetKey>
class SortingCursor final : public Cursor<T> {
 public:
  SortingCursor(Task& task, std::vector<Block> buckets, bool ascending)
      : task_(task), buckets_(std::move(buckets)), ascending_(ascending) {}

 private:
  [[gnu::noinline]] std::span<const View<T>> fetch() override {
    while (true) {
      if (const auto batch = sorter_.next(task_.batch_records); !batch.empty()) return batch;
      if (const auto batch = sorted_.next_batch(); !batch.empty()) return batch;
      if (next_bucket_ == buckets_.size()) return {};
      Block bucket = std::move(buckets_[next_bucket_++]);
      if (is_sorted(bucket)) {
        sorted_ = read_block<T>(task_, std::move(bucket));
      } else if (std::vector<Block> runs = split_into_runs(std::move(bucket)); runs.size() == 1) {
        sorter_.load(runs[0], ascending_);
      } else {
        sorted_ = read_block<T>(task_, sort_and_merge(std::move(runs)));
      }
    }
  }

  /// True of presorted input, and of the bucket of one frequent key. Returns at the first inversion.
  bool is_sorted(const Block& block) const {
    using K = typename GetKey::Key;
    const auto is_before = [&](const View<K>& a, const View<K>& b) { return sorts_before<K>(a, b, ascending_); };
    std::optional<K> last;
    for (Records<T> records = read_block<T>(task_, block); !records.peek().empty();) {
      const auto batch = records.next_batch();
      if (last && is_before(GetKey{}(batch.front()), make_view<K>(*last))) return false;
      if (!std::ranges::is_sorted(batch, is_before, GetKey{})) return false;
      last = own<K>(GetKey{}(batch.back()));
    }
    return true;
  }

  Block sort_and_merge(std::vector<Block> runs) {
    const auto sort_run = [this](const Block& run) {
      sorter_.load(run, ascending_);
      const auto next_batch = [](void* sorter) {
        const auto batch = static_cast<RunSorter<T, GetKey>*>(sorter)->next(1024);
        return UntypedBatch{batch.data(), batch.size()};
      };
      return store_batches(task_, &sorter_, next_batch, write_batch<T>);
    };
    const auto merge = [this](Block* first_run, std::size_t run_count) {
      return merge_runs<T, GetKey>(task_, first_run, run_count, ascending_);
    };
    return sort_externally(task_, std::move(runs), sort_run, merge);
  }

  Task& task_;
  std::vector<Block> buckets_;
  bool ascending_;
  std::size_t next_bucket_ = 0;
  RunSorter<T, GetKey> sorter_;
  Records<T> sorted_;
};

}  // namespace rekindle::detail
