#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>

#include "protocol/protocol.hpp"

namespace rekindle::detail {

/// Tracks the live workers and spares, and maps partitions to them.
class WorkerRegistry {
 public:
  /// `workers` is sorted by id, and not empty.
  explicit WorkerRegistry(const std::vector<WorkerInfo>& workers);

  /// Removes a live worker or spare. Returns the spare that replaces it, if any.
  std::optional<WorkerId> remove_worker(WorkerId worker);

  bool is_alive(WorkerId worker) const { return member_set_.contains(make_unit_range(worker)); }
  bool is_active(WorkerId worker) const { return std::ranges::binary_search(active_workers_, worker); }
  /// The members of the workers' communicator, which are the live workers and spares, sorted.
  const std::vector<WorkerId>& get_members() const { return members_; }
  const RangeSet& get_member_set() const { return member_set_; }
  /// The workers that run tasks, sorted.
  const std::vector<WorkerId>& get_active_workers() const { return active_workers_; }
  /// One more than the largest id.
  std::size_t get_id_limit() const { return hosts_.size(); }

  /// The number of workers that were active at the start.
  std::size_t get_slot_count() const { return slots_.size(); }
  /// Changes whenever the default workers do. Never 0.
  std::uint64_t get_layout_id() const { return layout_id_; }
  /// The workers for partitions without locality, sorted by range: each slot has an even slice, and the slice of an
  /// empty slot is divided among the others. The result is valid until the next call of a function of this name.
  const std::vector<Assignment>& get_default_assignments(PartitionId partition_count);
  /// The same for only `partitions`.
  std::vector<Assignment> get_default_assignments(const RangeSet& partitions, PartitionId partition_count);
  WorkerId get_default_worker(PartitionId partition, PartitionId partition_count);
  /// A worker other than `primary`, on another host if possible. Requires at least two active workers.
  WorkerId get_replica_worker(WorkerId primary);
  /// An active worker at the first of `locations` that has one. A location is a host name or "rank:N".
  std::optional<WorkerId> find_preferred_worker(const std::vector<std::string>& locations, PartitionId partition) const;

 private:
  static constexpr WorkerId empty_slot = -1;
  void index_locations();

  /// By worker id.
  std::vector<std::string> hosts_;
  std::vector<WorkerId> members_;
  RangeSet member_set_;
  std::vector<WorkerId> active_workers_;
  std::vector<WorkerId> spares_;
  /// For each initially active worker: its id, the id of the spare that replaced it, or `empty_slot`.
  std::vector<WorkerId> slots_;
  std::unordered_map<std::string, std::vector<WorkerId>> workers_by_location_;
  std::uint64_t layout_id_ = 0;
  /// Caches for the current layout: by partition count, and by worker id.
  std::unordered_map<PartitionId, std::vector<Assignment>> default_assignments_;
  std::vector<WorkerId> replica_workers_;
};

}  // namespace rekindle::detail
