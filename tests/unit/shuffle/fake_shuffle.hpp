#pragma once

#include <random>
#include <rekindle/rekindle.hpp>

// Runs the map side and the reduce side of a shuffle without a scheduler, with random ranges, batches and slices.
namespace rekindle::detail::fake {

/// A task whose inputs are all stored. Input i of each operator is node i.
class StoredInputTask final : public Task {
 public:
  explicit StoredInputTask(std::vector<std::vector<Block>> inputs) : inputs_(std::move(inputs)) {
    for (NodeId input = 0; input < inputs_.size(); ++input) dependencies_->push_back({input, {}});
  }

  std::optional<Block> find_stored(NodeId node, PartitionId partition) override { return inputs_[node][partition]; }
  Block get_stored_range(NodeId, PartitionRange) override { throw std::logic_error("unexpected get_stored_range"); }
  std::unique_ptr<CursorBase> compute(NodeId, PartitionId) override { throw std::logic_error("unexpected compute"); }
  std::shared_ptr<const Operator> value(NodeId) override { throw std::logic_error("unexpected value"); }
  void record(const Scope&, const Update&) override {}

  /// Replaces the current scope by one for `partition`.
  Scope& start_scope(PartitionId partition) { return scope_.emplace(*this, inputs_.size(), partition, dependencies_); }

 private:
  std::vector<std::vector<Block>> inputs_;
  std::shared_ptr<std::vector<Dependency>> dependencies_ = std::make_shared<std::vector<Dependency>>();
  std::optional<Scope> scope_;
};

class FixedScopeSequence final : public ScopeSequence {
 public:
  FixedScopeSequence(StoredInputTask& task, PartitionId begin, PartitionId end)
      : task_(task), next_(begin), end_(end) {}
  Scope* next() override { return next_ < end_ ? &task_.start_scope(next_++) : nullptr; }

 private:
  StoredInputTask& task_;
  PartitionId next_;
  PartitionId end_;
};

template <class T>
std::vector<Block> store_partitions(const std::vector<std::vector<T>>& partitions) {
  std::vector<Block> blocks;
  for (const std::vector<T>& records : partitions) {
    BlockWriter writer;
    for (const T& record : records) writer.add<T>(record);
    blocks.push_back(writer.finish());
  }
  return blocks;
}

/// Returns the bytes of all slices of `block`, concatenated.
inline std::string concatenate_slices(const Block& block) {
  std::string bytes;
  for (const Slice& slice : block) bytes.append(pin(slice).get(), slice.size_bytes);
  return bytes;
}

/// The timing of one run. Seed 0 gives a single range, and seed 1 a range for each partition.
class Schedule {
 public:
  explicit Schedule(std::uint64_t seed) : seed_(seed), random_(seed) {}

  /// Returns the input of each reducer. `writer` reads `input`, and writes records of type Shuffled.
  template <class Shuffled, class Writer>
  std::vector<Block> shuffle(const Writer& writer, const std::vector<Block>& input, PartitionId partition_count,
                             std::uint32_t buckets_per_partition) {
    StoredInputTask task({input});
    Block slices;
    for (PartitionId begin = 0, end = 0; begin < input.size(); begin = end) {
      const std::size_t remaining_count = input.size() - begin;
      end += seed_ == 0 ? remaining_count : seed_ == 1 ? 1 : 1 + random_() % remaining_count;
      task.batch_records = draw_batch_records();
      FixedScopeSequence scopes(task, begin, end);
      append(slices, writer.materialize_range(scopes));
    }
    sort_by_bucket(slices);
    std::vector<Block> partitions(partition_count);
    for (const Slice& slice : slices) {
      Block& partition = partitions.at(slice.bucket / buckets_per_partition);
      Block suffix{slice};
      append(partition, remove_first_records<Shuffled>(suffix, seed_ == 0 ? 0 : random_() % slice.records));
      append(partition, std::move(suffix));
    }
    return partitions;
  }

  /// Returns the records that `reader` produces from all partitions of `inputs`.
  template <class Out, class Reader>
  std::vector<Out> read(const Reader& reader, const std::vector<std::vector<Block>>& inputs) {
    StoredInputTask task(inputs);
    task.batch_records = draw_batch_records();
    Task::set_current(&task);
    const auto reset_current_task = [](Task*) { Task::set_current(nullptr); };
    const std::unique_ptr<Task, decltype(reset_current_task)> guard(&task);
    std::vector<Out> records;
    for (PartitionId partition = 0; partition < inputs[0].size(); ++partition) {
      for (const auto& record : Records<Out>(reader.open(task.start_scope(partition))))
        records.push_back(own<Out>(record));
    }
    return records;
  }

 private:
  std::size_t draw_batch_records() { return 50 + random_() % 2000; }

  std::uint64_t seed_;
  std::mt19937_64 random_;
};

}  // namespace rekindle::detail::fake
