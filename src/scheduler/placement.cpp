#include "scheduler/placement.hpp"

#include <rekindle/partitioning.hpp>

namespace rekindle::detail {
namespace {

bool is_stored_on(const StoredInput& input, WorkerId worker) {
  return std::ranges::all_of(input.partitions,
                             [&](PartitionRange range) { return input.node->get_locations().contains(range, worker); });
}

}  // namespace

std::vector<Assignment> spread_partitions(const RangeSet& partitions, std::span<const WorkerId> workers) {
  const std::size_t partition_count = partitions.count_elements();
  const std::size_t worker_count = std::min(workers.size(), partition_count);
  std::vector<Assignment> assignments;
  std::size_t assigned_count = 0;
  std::size_t worker_index = 0;
  for (PartitionRange range : partitions) {
    while (!range.empty()) {
      const std::size_t quota = slice_start(partition_count, worker_index + 1, worker_count) - assigned_count;
      const auto size = static_cast<PartitionId>(std::min<std::size_t>(quota, range.size()));
      assignments.push_back({workers[worker_index], {range.begin, range.begin + size}});
      range.begin += size;
      assigned_count += size;
      worker_index += size == quota ? 1 : 0;
    }
  }
  return assignments;
}

bool Placement::are_inputs_on_default_workers(std::span<const NodeId> expected_inputs) const {
  const auto is_on_default_workers = [&](const RddNode* input) {
    if (input->partition_count != pipeline_.get_root().partition_count) return false;
    if (std::ranges::contains(expected_inputs, input->id)) return true;
    if (!input->is_complete()) return false;
    BlockLocations& locations = *input->block_locations;
    if (locations.default_layout_id != workers_.get_layout_id() &&
        locations.map.contains_all(workers_.get_default_assignments(input->partition_count)))
      locations.default_layout_id = workers_.get_layout_id();
    return locations.default_layout_id == workers_.get_layout_id();
  };
  return pipeline_.is_aligned && !pipeline_.has_preferred_locations &&
         std::ranges::all_of(pipeline_.stored_inputs, is_on_default_workers);
}

std::vector<Assignment> Placement::assign(const RangeSet& partitions, bool is_cached, bool has_fixed_ranges) {
  const RddNode& root = pipeline_.get_root();
  const std::vector<WorkerId>& active_workers = workers_.get_active_workers();
  if (has_fixed_ranges) {
    std::size_t range_count = 0;
    for (const PartitionRange range : partitions) {
      root.checksums.split(range, [&](PartitionRange part) {
        const WorkerId next_worker = active_workers[range_count++ % active_workers.size()];
        assign_range(part,
                     pipeline_.stored_inputs.empty() ? next_worker
                                                     : workers_.get_default_worker(part.begin, root.partition_count),
                     false);
      });
    }
    return std::move(assignments_);
  }

  // Cached output goes to its default workers, which balances later iterations. Other partial stages use all workers.
  std::vector<Assignment> defaults;
  if (partitions == PartitionRange{0, root.partition_count}) {
    defaults = workers_.get_default_assignments(root.partition_count);
  } else if (!is_cached && pipeline_.stored_inputs.empty()) {
    defaults = spread_partitions(partitions, active_workers);
  } else {
    defaults = workers_.get_default_assignments(partitions, root.partition_count);
  }
  if (are_inputs_on_default_workers()) return defaults;
  for (const auto& [worker, range, source] : defaults) assign_range(range, worker, true);
  return std::move(assignments_);
}

void Placement::assign_range(PartitionRange range, WorkerId default_worker, bool is_divisible) {
  const std::optional<WorkerId> worker = select_worker(range, default_worker, is_divisible && range.size() > 1);
  if (!worker) {
    for (std::size_t half = 0; half < 2; ++half) assign_range(get_even_slice(range, half, 2), default_worker, true);
  } else if (is_divisible && !assignments_.empty() && assignments_.back().worker == *worker &&
             assignments_.back().range.end == range.begin) {
    assignments_.back().range.end = range.end;
  } else {
    assignments_.push_back({*worker, range});
  }
}

std::optional<WorkerId> Placement::select_worker(PartitionRange range, WorkerId default_worker,
                                                 bool is_divisible) const {
  if (pipeline_.has_preferred_locations) {
    if (is_divisible) return std::nullopt;
    const auto* locations = find_preferred_locations(graph_, pipeline_.get_root(), range.begin);
    if (const auto worker =
            locations != nullptr ? workers_.find_preferred_worker(*locations, range.begin) : std::nullopt)
      return worker;
  }

  // An input that many partitions share is copied to them, so it counts only if there is no aligned one.
  std::vector<StoredInput> inputs = pipeline_.find_inputs(graph_, range);
  std::erase_if(inputs, [](const StoredInput& input) { return input.node->kind == NodeKind::supplied; });
  const bool has_aligned_input = std::ranges::any_of(inputs, &StoredInput::is_aligned);
  std::erase_if(inputs, [&](const StoredInput& input) { return has_aligned_input && !input.is_aligned; });
  if (inputs.empty()) return default_worker;

  const auto is_suitable = [&](WorkerId worker) {
    const auto is_local = [&](const StoredInput& input) { return is_stored_on(input, worker); };
    return is_divisible && !has_aligned_input ? std::ranges::all_of(inputs, is_local)
                                              : std::ranges::any_of(inputs, is_local);
  };
  if (is_suitable(default_worker)) return default_worker;
  const StoredInput& largest = *std::ranges::max_element(
      inputs, {}, [](const StoredInput& input) { return input.node->block_locations->size_bytes; });
  const WorkerId holder = largest.node->get_locations().find_segments(*largest.partitions.begin()).front().primary;
  if (!is_divisible || is_suitable(holder)) return holder;
  return std::nullopt;
}

}  // namespace rekindle::detail
