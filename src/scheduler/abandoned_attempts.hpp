#pragma once

#include <map>

#include "protocol/protocol.hpp"

namespace rekindle::detail {

/// The cancelled attempts that were still inside impure user code when their job ended. A thread cannot be
/// interrupted, so a later stage that runs the same code waits for them.
class AbandonedAttempts {
 public:
  /// `code_ids` is the stage's `Pipeline::get_impure_code_ids`.
  void add(StepId stage_id, WorkerId worker, std::size_t partition_count, std::vector<std::uint32_t> code_ids);
  /// Does nothing for a stage that was not added.
  void remove_ended(StepId stage_id, WorkerId worker, std::size_t partition_count);
  void remove_worker(WorkerId worker);

  bool empty() const { return groups_.empty(); }
  /// A worker on which an abandoned attempt runs one of `code_ids`, if there is one.
  std::optional<WorkerId> find_conflict(const std::vector<std::uint32_t>& code_ids) const;

 private:
  struct Group {
    std::size_t partition_count = 0;
    std::vector<std::uint32_t> code_ids;
  };

  /// By worker and stage id.
  std::map<std::pair<WorkerId, std::uint64_t>, Group> groups_;
};

}  // namespace rekindle::detail
