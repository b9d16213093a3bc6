#include "worker/step_sequencer.hpp"

namespace rekindle::detail {

void StepSequencer::add_work(StepId step_id, std::size_t amount) {
  last_step_id_ = std::max(last_step_id_, step_id);
  const auto step = std::ranges::find(open_steps_, step_id, &OpenStep::step_id);
  if (step == open_steps_.end()) return open_steps_.push_back({step_id, amount});
  step->remaining_work += amount;
}

void StepSequencer::end_work(StepId step_id, std::size_t amount, bool has_succeeded) {
  const auto step = std::ranges::find(open_steps_, step_id, &OpenStep::step_id);
  if (step == open_steps_.end()) return;
  if (!has_succeeded) mark_incomplete(step_id);
  step->remaining_work -= amount;
  if (step->remaining_work == 0) open_steps_.erase(step);
}

void StepSequencer::mark_incomplete(StepId step_id) {
  constexpr std::size_t max_kept_count = 64;
  if (!std::ranges::contains(incomplete_step_ids_, step_id)) incomplete_step_ids_.push_back(step_id);
  if (incomplete_step_ids_.size() > max_kept_count) incomplete_step_ids_.pop_front();
}

void StepSequencer::add_run(const command::Run& run, std::vector<Assignment> assignments) {
  for (const Assignment& assignment : assignments) add_work(run.stage_id, assignment.range.size());
  waiting_runs_.push_back({run, std::move(assignments)});
}

void StepSequencer::cancel(StepId step_id) {
  if (std::erase_if(open_steps_, [&](const OpenStep& step) { return step.step_id == step_id; }) > 0)
    mark_incomplete(step_id);
  for (ReadyRun& waiting : waiting_runs_) waiting.can_start &= waiting.run.stage_id != step_id;
}

std::optional<StepSequencer::ReadyRun> StepSequencer::take_ready_run() {
  const auto found = std::ranges::find_if(waiting_runs_, [&](const ReadyRun& waiting) {
    return !waiting.can_start || get_status(waiting.run.predecessor_id) != Status::pending;
  });
  if (found == waiting_runs_.end()) return std::nullopt;
  ReadyRun ready = std::move(*found);
  waiting_runs_.erase(found);
  ready.can_start &= get_status(ready.run.predecessor_id) == Status::complete;
  for (std::size_t i = 0; !ready.can_start && i < ready.assignments.size(); ++i)
    end_work(ready.run.stage_id, ready.assignments[i].range.size(), false);
  return ready;
}

StepSequencer::Status StepSequencer::get_status(StepId step_id) const {
  if (step_id == 0) return Status::complete;
  if (std::ranges::contains(incomplete_step_ids_, step_id)) return Status::incomplete;
  const bool is_pending = step_id > last_step_id_ || std::ranges::contains(open_steps_, step_id, &OpenStep::step_id);
  return is_pending ? Status::pending : Status::complete;
}

}  // namespace rekindle::detail
