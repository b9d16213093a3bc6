#pragma once

#include <array>
#include <atomic>
#include <rekindle/detail/execution/lineage.hpp>
#include <rekindle/detail/memory/batch.hpp>
#include <rekindle/error.hpp>

/// The interface between operators and the worker that runs them.
namespace rekindle::detail {

class CursorBase;
class Operator;
class Scope;

/// `make_unique`, returning a pointer to the base. A smart pointer to each derived type would slow the compiler.
template <class Base, class Derived, class... Args>
std::unique_ptr<Base> make_as(Args&&... args) {
  return std::unique_ptr<Base>(static_cast<Base*>(new Derived(std::forward<Args>(args)...)));
}

/// What one evaluation of one partition has added to an accumulator.
struct Update {
  virtual ~Update() = default;
  virtual std::string bytes() const = 0;
  std::uint64_t accumulator = 0;
  std::uint64_t additions = 0;
};

/// A cache of the active scope's updates, by accumulator modulo its size.
extern constinit thread_local std::array<Update*, 4> recent_updates;
/// The active scope's update for an accumulator, or null if it has none yet. Puts it in the cache.
Update* find_update(std::uint64_t accumulator);

/// One attempt at one partition of a stage, on one thread.
class Task {
 public:
  virtual ~Task() = default;
  /// The task of the calling thread, or null outside one.
  static Task* current();
  static void set_current(Task* task);

  /// A partition that this worker stores, if it does.
  virtual std::optional<Block> find_stored(NodeId node, PartitionId partition) = 0;
  /// The concatenation of the blocks that this worker stores for `partitions`.
  virtual Block get_stored_range(NodeId node, PartitionRange partitions) = 0;
  /// Starts to compute a partition.
  virtual std::unique_ptr<CursorBase> compute(NodeId node, PartitionId partition) = 0;
  /// The operator of a value node.
  virtual std::shared_ptr<const Operator> value(NodeId node) = 0;
  virtual void record(const Scope& scope, const Update& update) = 0;

  void check_cancelled() const {
    if (cancelled.load(std::memory_order_relaxed)) throw Cancelled();
  }

  std::atomic<bool> cancelled = false;
  /// How many records a cursor should return per batch. `take` lowers it.
  std::size_t batch_records = 1024;
  /// The innermost running operator, to which accumulator updates are attributed.
  Scope* active = nullptr;
  /// The same as plain values, which outlive the scope when an exception passes through it.
  NodeId active_node = 0;
  PartitionId active_partition = 0;
};

/// One evaluation of one partition of one node.
class Scope {
 public:
  Scope(Task& task, NodeId node, PartitionId partition, std::shared_ptr<const std::vector<Dependency>> dependencies)
      : task(task), node(node), partition(partition), dependencies_(std::move(dependencies)) {}
  Scope(const Scope&) = delete;
  ~Scope();

  using Source = std::pair<NodeId, PartitionId>;
  /// The parent partitions that this partition reads, input by input.
  std::vector<Source> sources() const;
  /// The same for an input that maps to exactly one.
  Source source(std::size_t input = 0) const;
  /// The same for an input that maps to consecutive partitions.
  std::pair<NodeId, PartitionRange> get_source_range(std::size_t input = 0) const;
  /// An input that the scheduler has stored on this worker, such as a shuffle's.
  Block get_stored_input(std::size_t input = 0) const;

  /// Runs `work` as the active operator. An exception leaves `active_node` set, which identifies the call site.
  template <class Work>
  auto run(Work&& work) {
    struct Restore {
      Scope*& active;
      Scope* outer;
      ~Restore() {
        active = outer;
        recent_updates = {};
      }
    } const restore{task.active, std::exchange(task.active, this)};
    recent_updates = {};
    const NodeId outer_node = std::exchange(task.active_node, node);
    const PartitionId outer_partition = std::exchange(task.active_partition, partition);
    auto result = work();
    task.active_node = outer_node;
    task.active_partition = outer_partition;
    return result;
  }

  Task& task;
  const NodeId node;
  const PartitionId partition;
  std::vector<std::unique_ptr<Update>> updates;
  /// Whether the operator has produced the whole partition.
  bool is_complete = false;

 private:
  std::shared_ptr<const std::vector<Dependency>> dependencies_;
};

class CursorBase {
 public:
  virtual ~CursorBase() = default;
  /// Set by the task on the cursor that an operator returns.
  std::unique_ptr<Scope> owner;
};

/// The consecutive partitions of one node that one task computes. Where the sequence ends depends on timing and on the
/// number of workers, so no result may depend on it.
class ScopeSequence {
 public:
  /// Completes the previous scope, whose cursors must have been destroyed, and activates that of the next partition.
  /// Returns null at the end, which is never at the first call; the last scope then stays active.
  virtual Scope* next() = 0;

  /// Whether the sequence ends after about a second, so that a failure loses little work.
  bool is_time_limited = true;

 protected:
  ~ScopeSequence() = default;
};

/// A node's code on a worker. All threads share one object.
class Operator {
 public:
  virtual ~Operator() = default;
  virtual std::unique_ptr<CursorBase> open(Scope& scope) const;
  virtual Block materialize(Scope& scope) const;
  /// For a map output or partial results: one block for all partitions of `scopes`, sorted by bucket, with each bucket
  /// in partition order.
  virtual Block materialize_range(ScopeSequence& scopes) const;
};

}  // namespace rekindle::detail
