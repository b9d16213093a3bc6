#include "scheduler/abandoned_attempts.hpp"

#include <algorithm>
#include <cassert>

namespace rekindle::detail {

void AbandonedAttempts::add(StepId stage_id, WorkerId worker, std::size_t partition_count,
                            std::vector<std::uint32_t> code_ids) {
  assert(partition_count > 0 && !groups_.contains({worker, stage_id}));
  groups_[{worker, stage_id}] = {partition_count, std::move(code_ids)};
}

void AbandonedAttempts::remove_ended(StepId stage_id, WorkerId worker, std::size_t partition_count) {
  const auto found = groups_.find({worker, stage_id});
  if (found == groups_.end()) return;
  assert(partition_count <= found->second.partition_count);
  found->second.partition_count -= partition_count;
  if (found->second.partition_count == 0) groups_.erase(found);
}

void AbandonedAttempts::remove_worker(WorkerId worker) {
  std::erase_if(groups_, [&](const auto& entry) { return entry.first.first == worker; });
}

std::optional<WorkerId> AbandonedAttempts::find_conflict(const std::vector<std::uint32_t>& code_ids) const {
  for (const auto& [key, group] : groups_) {
    if (std::ranges::find_first_of(group.code_ids, code_ids) != group.code_ids.end()) return key.first;
  }
  return std::nullopt;
}

}  // namespace rekindle::detail
