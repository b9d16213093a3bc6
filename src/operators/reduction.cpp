#include <rekindle/detail/operators/reduction.hpp>

namespace rekindle::detail {
namespace {

/// A task whose value is larger is not time-limited, because each further task adds values that wait to be merged.
constexpr std::size_t max_time_limited_bytes = 16 << 10;

}  // namespace

/// Decides when the values that are pushed onto a stack are merged. Each is identified by its first partition.
class SubtreeStack::MergeOrder {
 public:
  /// The values to come belong to the partitions from `begin` on. `partition_count` is as from `get_tree_size`;
  /// if it is 0, every subtree starts at partition 0, so values are merged from left to right.
  MergeOrder(SubtreeStack& stack, PartitionId partition_count, PartitionId begin)
      : stack_(stack),
        partition_count_(partition_count),
        depth_(std::bit_width(std::max<PartitionId>(1, partition_count) - 1)),
        begin_(begin) {}

  /// Call after pushing the value of a subtree that starts at `partition`.
  void add(PartitionId partition) {
    // The index, among the 2^depth nodes of the last level, of the one that covers only `partition`.
    const std::uint64_t leaf_index = (((std::uint64_t{partition} + 1) << depth_) - 1) / std::max(1UL, partition_count_);
    subtrees_.push_back({partition, leaf_index});
  }

  /// Merges each subtree that lies before `end`. All values of the partitions before `end` must have been added.
  void merge_until(PartitionId end) {
    for (; subtrees_.size() >= 2; subtrees_.pop_back()) {
      const std::uint64_t leaf_index = subtrees_.back().leaf_index;
      const int height = std::bit_width(subtrees_[subtrees_.size() - 2].leaf_index ^ leaf_index);
      const auto get_boundary = [&](std::uint64_t index) { return (index << height) * partition_count_ >> depth_; };
      if (get_boundary(leaf_index >> height) < begin_ || get_boundary((leaf_index >> height) + 1) > end) return;
      stack_.merge_last();
    }
  }

  void push_encoded(PartitionId partition, const char* bytes) {
    merge_until(partition);
    stack_.push_encoded(bytes);
    add(partition);
  }

  PartitionId get_first_partition(std::size_t index) const { return subtrees_[index].first_partition; }

 private:
  struct Subtree {
    PartitionId first_partition;
    std::uint64_t leaf_index;
  };

  SubtreeStack& stack_;
  std::uint64_t partition_count_;
  int depth_;
  PartitionId begin_;
  std::vector<Subtree> subtrees_;
};

SubtreeStack::SubtreeStack() = default;
SubtreeStack::~SubtreeStack() = default;

Block SubtreeStack::reduce_range(ScopeSequence& scopes, PartitionId partition_count,
                                 FunctionRef<void(Scope&)> push_value) {
  Scope* scope = scopes.next();
  MergeOrder order(*this, partition_count, scope->partition);
  for (; scope != nullptr; scope = scopes.next()) {
    const std::size_t previous_size = size();
    push_value(*scope);
    if (size() > previous_size) order.add(scope->partition);
    if (size() > previous_size && previous_size == 0)
      scopes.is_time_limited = get_encoded_size(0) <= max_time_limited_bytes;
    order.merge_until(scope->partition + 1);
  }
  Block subtrees;
  for (std::size_t index = 0; index < size(); ++index) {
    BlockWriter writer;
    writer.set_bucket(order.get_first_partition(index));
    write(index, writer);
    append(subtrees, writer.finish());
  }
  return subtrees;
}

void SubtreeStack::push_merged_input(Scope& scope, PartitionId input_count) {
  const auto [input, partitions] = scope.get_source_range();
  MergeOrder order(*this, input_count, 0);
  for (const Slice& subtree : scope.task.get_stored_range(input, partitions)) {
    scope.task.check_cancelled();
    order.push_encoded(subtree.bucket, pin(subtree).get());
  }
  order.merge_until(input_count);
}

void SubtreeStack::push_merged(const PartialResults& results) {
  MergeOrder order(*this, results.partition_count, 0);
  for (const Payload& subtree : results.subtrees) order.push_encoded(subtree.bucket, subtree.bytes.data.get());
  order.merge_until(results.partition_count);
}

void run_reduction_job(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                       FunctionRef<Code(PartitionId, PartitionId)> make_merge_code, SubtreeStack& values) {
  NodeSpec leaves = describe_narrow_node(name, site, parent, spec);
  leaves.kind = NodeKind::partial_results;
  values.push_merged(run_reduction(add_node(std::move(leaves)), site, make_merge_code));
}

}  // namespace rekindle::detail
