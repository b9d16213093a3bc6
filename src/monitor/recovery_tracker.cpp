#include "monitor/recovery_tracker.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "monitor/format.hpp"

namespace rekindle::monitor {

namespace event = detail::event;

std::optional<std::string> RecoveryTracker::on_event(const detail::Event& event, double now) {
  if (const auto* lost = std::get_if<event::WorkerLost>(&event)) return record_loss(*lost, now);
  if (unrecovered_ranks_.empty()) return std::nullopt;
  if (std::holds_alternative<event::JobStarted>(event)) {
    if (rebuilt_partition_count_ == 0) rebuild_start_seconds_ = now;
  } else if (const auto* task = std::get_if<event::TaskFinished>(&event); task && task->rebuilt) {
    rebuilt_partition_count_ += task->report.range.size();
    rebuild_end_seconds_ = now;
  } else if (const auto* ended = std::get_if<event::JobEnded>(&event); ended && !ended->failure && !ended->cancelled) {
    std::string message = describe_recovery();
    unrecovered_ranks_.clear();
    return message;
  }
  return std::nullopt;
}

std::string RecoveryTracker::record_loss(const event::WorkerLost& lost, double now) {
  if (lost.was_spare) return fmt::format("lost rank {}; it was a spare", lost.worker);
  if (unrecovered_ranks_.empty()) {
    rebuild_start_seconds_ = now;
    rebuilt_partition_count_ = 0;
  }
  unrecovered_ranks_.push_back(lost.worker);
  if (lost.replacement) return fmt::format("lost rank {}; spare rank {} replaces it", lost.worker, *lost.replacement);
  return fmt::format("lost rank {}; its partitions are reassigned to the remaining workers", lost.worker);
}

std::string RecoveryTracker::describe_recovery() const {
  const std::string rebuild_summary =
      rebuilt_partition_count_ == 0
          ? "no stored partition had to be rebuilt"
          : fmt::format("rebuilt {} in {}", format_count(rebuilt_partition_count_, "partition"),
                        format_seconds(rebuild_end_seconds_ - rebuild_start_seconds_));
  return fmt::format("recovered from the loss of rank{} {}; {}", unrecovered_ranks_.size() > 1 ? "s" : "",
                     fmt::join(unrecovered_ranks_, ", "), rebuild_summary);
}

}  // namespace rekindle::monitor
