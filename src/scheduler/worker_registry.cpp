#include "scheduler/worker_registry.hpp"

#include <cassert>

namespace rekindle::detail {

WorkerRegistry::WorkerRegistry(const std::vector<WorkerInfo>& workers) : hosts_(workers.back().id + 1) {
  assert(std::ranges::is_sorted(workers, {}, &WorkerInfo::id));
  for (const WorkerInfo& worker : workers) {
    hosts_[worker.id] = worker.host;
    members_.push_back(worker.id);
    member_set_.insert(make_unit_range(worker.id));
    std::vector<WorkerId>& group = worker.spare ? spares_ : active_workers_;
    group.push_back(worker.id);
  }
  slots_ = active_workers_;
  index_locations();
}

void WorkerRegistry::index_locations() {
  ++layout_id_;
  default_assignments_.clear();
  replica_workers_.assign(get_id_limit(), no_worker);
  workers_by_location_.clear();
  for (const WorkerId worker : active_workers_) {
    workers_by_location_[hosts_[worker]].push_back(worker);
    workers_by_location_["rank:" + std::to_string(worker)].push_back(worker);
  }
}

std::optional<WorkerId> WorkerRegistry::remove_worker(WorkerId worker) {
  assert(is_alive(worker));
  std::erase(members_, worker);
  member_set_.erase(make_unit_range(worker));
  std::erase(spares_, worker);
  if (std::erase(active_workers_, worker) == 0) return std::nullopt;
  std::optional<WorkerId> spare;
  if (!spares_.empty()) {
    spare = spares_.front();
    spares_.erase(spares_.begin());
    active_workers_.insert(std::ranges::upper_bound(active_workers_, *spare), *spare);
  }
  *std::ranges::find(slots_, worker) = spare.value_or(empty_slot);
  index_locations();
  return spare;
}

const std::vector<Assignment>& WorkerRegistry::get_default_assignments(PartitionId partition_count) {
  assert(!active_workers_.empty());
  constexpr std::size_t max_cached_count = 16;
  if (const auto cached = default_assignments_.find(partition_count); cached != default_assignments_.end())
    return cached->second;
  if (default_assignments_.size() == max_cached_count) default_assignments_.clear();
  std::vector<Assignment>& assignments = default_assignments_[partition_count];
  const std::size_t slot_count = std::min<std::size_t>(slots_.size(), partition_count);
  for (std::size_t slot = 0; slot < slot_count; ++slot) {
    const PartitionRange range = get_even_slice({0, partition_count}, slot, slot_count);
    if (slots_[slot] != empty_slot) {
      assignments.push_back({slots_[slot], range});
      continue;
    }
    const std::size_t part_count = std::min<std::size_t>(range.size(), active_workers_.size());
    for (std::size_t part = 0; part < part_count; ++part)
      assignments.push_back(
          {active_workers_[(slot + part) % active_workers_.size()], get_even_slice(range, part, part_count)});
  }
  return assignments;
}

std::vector<Assignment> WorkerRegistry::get_default_assignments(const RangeSet& partitions,
                                                                PartitionId partition_count) {
  std::vector<Assignment> assignments;
  const std::vector<Assignment>& all = get_default_assignments(partition_count);
  if (partitions == PartitionRange{0, partition_count}) return all;
  for (const PartitionRange range : partitions) {
    for (const Assignment& owner : find_overlapping(all, range, &Assignment::range))
      assignments.push_back({owner.worker, intersect(owner.range, range)});
  }
  return assignments;
}

WorkerId WorkerRegistry::get_default_worker(PartitionId partition, PartitionId partition_count) {
  return find_overlapping(get_default_assignments(partition_count), make_unit_range(partition), &Assignment::range)
      .front()
      .worker;
}

WorkerId WorkerRegistry::get_replica_worker(WorkerId primary) {
  if (replica_workers_[primary] != no_worker) return replica_workers_[primary];
  assert(is_active(primary) && active_workers_.size() > 1);
  // If each host has consecutive ranks, the worker at half the worker count from `primary` is on another host.
  const std::size_t worker_count = active_workers_.size();
  const std::size_t primary_index = std::ranges::lower_bound(active_workers_, primary) - active_workers_.begin();
  std::size_t index = (primary_index + worker_count / 2) % worker_count;
  const bool is_single_host = workers_by_location_.at(hosts_[primary]).size() == worker_count;
  while (!is_single_host && hosts_[active_workers_[index]] == hosts_[primary]) index = (index + 1) % worker_count;
  return replica_workers_[primary] = active_workers_[index];
}

std::optional<WorkerId> WorkerRegistry::find_preferred_worker(const std::vector<std::string>& locations,
                                                              PartitionId partition) const {
  for (const std::string& location : locations) {
    const auto found = workers_by_location_.find(location);
    if (found != workers_by_location_.end()) return found->second[partition % found->second.size()];
  }
  return std::nullopt;
}

}  // namespace rekindle::detail
