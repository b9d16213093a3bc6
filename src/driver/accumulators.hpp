#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "common/loop_id.hpp"
#include "driver/update_log.hpp"
#include "protocol/protocol.hpp"

namespace rekindle::detail {

using AccumulatorId = std::uint64_t;

/// The totals of a run's accumulators. Updates are merged job by job, and within a job by node and partition. What a
/// loop's own nodes add forms a subtotal until the loop ends, so that a checkpoint can hold it apart from the rest.
class Accumulators {
 public:
  struct Origin {
    std::uint64_t thread = 0;  ///< as `get_thread_number`
    LoopId loop = 0;
    std::uint64_t ordinal = 0;  ///< among those that the thread has created outside loops
  };

  /// `count_retained` receives the bytes that are allocated, or freed, for a node that can still run.
  explicit Accumulators(std::function<void(NodeId, std::int64_t)> count_retained)
      : count_retained_(std::move(count_retained)) {}

  /// The accumulator exists as long as `owner` does.
  AccumulatorId add(std::weak_ptr<const void> owner, std::unique_ptr<RunningTotal> initial);
  std::unique_ptr<RunningTotal> get_total(AccumulatorId id);
  /// Lists the accumulators that exist, oldest first.
  std::vector<std::pair<AccumulatorId, Origin>> list() const;

  /// Holds a task's update until `end_job`.
  void buffer(AccumulatorUpdate update, LoopId loop);
  void end_job();
  /// Counts `update` toward the subtotal of `loop`, or toward the total if that is not open. Of all evaluations of a
  /// partition, the one that got furthest counts. An update of node 0 always counts. Returns whether this one did.
  bool count(const AccumulatorUpdate& update, LoopId loop);
  /// As `count`, and calls `on_counted`.
  void count_and_notify(const AccumulatorUpdate& update, LoopId loop);
  /// Call when the node can never run again.
  void forget(NodeId node);

  void open_loop(LoopId loop) { open_loops_.insert(loop); }
  bool is_open(LoopId loop) const { return open_loops_.contains(loop); }
  void close_loop(LoopId loop);
  /// The encoded subtotals of an open loop, for the accumulators that it has added to.
  std::map<AccumulatorId, std::string> get_subtotals(LoopId loop);
  std::vector<AccumulatorId> list_with_subtotal(LoopId loop) const;

  /// Called for each update that counts and is not part of a subtotal.
  std::function<void(const AccumulatorUpdate&)> on_counted;

 private:
  struct State {
    std::weak_ptr<const void> owner;
    Origin origin;
    std::unique_ptr<RunningTotal> empty_total;
    /// Key 0 holds the total, and the others the subtotals of open loops.
    std::map<LoopId, UpdateLog> logs = {};
  };
  /// What one node has added to one accumulator.
  struct Counted {
    struct Partial {
      std::uint64_t additions = 0;
      std::shared_ptr<UpdateLog::Entry> entry;
    };
    std::vector<bool> is_complete;
    std::map<PartitionId, Partial> partials;
  };

  State& get_state(AccumulatorId id);

  std::function<void(NodeId, std::int64_t)> count_retained_;
  std::map<AccumulatorId, State> states_;
  std::unordered_map<NodeId, std::map<AccumulatorId, Counted>> counted_;
  std::vector<std::pair<AccumulatorUpdate, LoopId>> buffered_;
  std::set<LoopId> open_loops_;
  std::map<std::uint64_t, std::uint64_t> created_by_thread_;
};

/// A number for the calling thread. Unlike a `std::thread::id`, it is never reused.
std::uint64_t get_thread_number();

}  // namespace rekindle::detail
