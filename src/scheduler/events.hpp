#pragma once

#include "protocol/protocol.hpp"

namespace rekindle::detail {

/// Notifications from the scheduler to the driver. Each job, stage and exchange has a start event and an end event.
namespace event {

struct JobStarted {
  NodeId node_id = 0;
};
struct JobEnded {
  std::optional<Failure> failure;
  bool cancelled = false;
};
/// The stage for `node_id` waits, because a cancelled task of an earlier job still runs the same user code on `worker`.
struct JobBlocked {
  NodeId node_id = 0;
  WorkerId worker = 0;
};
struct StageStarted {
  std::uint64_t stage_id = 0;
  NodeId node_id = 0;
  std::size_t partition_count = 0;
};
/// A long-running task has reported its progress.
struct StageProgressed {
  /// In finished and in running tasks.
  std::size_t computed_partition_count = 0;
};
struct StageEnded {
  std::uint64_t stage_id = 0;
};
/// No partition is in two of these events for one stage.
struct TaskFinished {
  WorkerId worker = 0;
  NodeId node_id = 0;
  /// The partitions had been stored before, and were lost.
  bool rebuilt = false;
  reply::Finished report;
};
struct ExchangeStarted {
  /// The shuffled node that the exchange delivers, or 0 if it copies partitions.
  NodeId node_id = 0;
};
struct ExchangeEnded {
  bool complete = false;
  std::uint64_t sent_bytes = 0;
  std::uint64_t spilled_bytes = 0;
};
struct WorkerLost {
  WorkerId worker = 0;
  bool was_spare = false;
  std::optional<WorkerId> replacement;
};
/// The workers' communicator has been shrunk to the survivors.
struct CommunicatorRepaired {};

}  // namespace event

using Event = std::variant<event::JobStarted, event::JobEnded, event::JobBlocked, event::StageStarted,
                           event::StageEnded, event::TaskFinished, event::ExchangeStarted, event::ExchangeEnded,
                           event::WorkerLost, event::CommunicatorRepaired, event::StageProgressed>;
using Events = std::vector<Event>;

}  // namespace rekindle::detail
