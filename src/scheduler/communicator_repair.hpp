#pragma once

#include <set>

#include "scheduler/events.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/worker_registry.hpp"

namespace rekindle::detail {

/// Restores the workers' communicator after a rank failure or an interrupted exchange: halts all workers, waits for
/// further failures, and shrinks it. The shrink is deferred until an exchange needs it, because Open MPI can crash if
/// it detects a failure during a shrink.
class CommunicatorRepair {
 public:
  CommunicatorRepair(const WorkerRegistry& workers, Commands& commands, Events& events)
      : workers_(workers), commands_(commands), events_(events) {}

  bool is_intact() const { return state_ == State::intact; }
  bool is_in_progress() const { return state_ != State::intact && state_ != State::broken; }

  /// Makes all workers abort their exchange, which is the first step of a repair. The communicator must be broken.
  void halt_workers();
  /// After the last acknowledgement of a halt, the repair continues only if `is_exchange_pending`.
  void on_ack(WorkerId worker, const reply::Ack& ack, bool is_exchange_pending, double now);
  void on_tick(double now);
  void on_worker_lost(WorkerId worker, double now);
  /// A worker has left an exchange although no loss is known. Halts the others, unless the retry limit is reached.
  void on_exchange_interrupted(double now);
  void on_exchange_completed() { reset_retries(); }
  /// Keeps the first error since the last loss or completed exchange, for the failure message.
  void record_transport_error(WorkerId worker, const std::string& error);

  /// Returns a failure, once, after the retry limit has been reached.
  std::optional<Failure> take_failure() { return std::exchange(failure_, std::nullopt); }

 private:
  enum class State : std::uint8_t {
    intact,
    /// Unusable, and no repair is in progress.
    broken,
    /// Waits for the acknowledgements of `command::Halt`.
    halting,
    /// Waits until no failure has occurred for some time.
    backing_off,
    /// Waits for the acknowledgements of `command::Shrink`.
    shrinking,
    /// As `shrinking`, but the new communicator is already known to be unusable.
    shrink_failed,
  };

  static bool is_valid_transition(State from, State to);
  void set_state(State state);
  /// Sends `command` to all workers and spares, and waits for their acknowledgements.
  void broadcast_command(const Command& command);
  void retry_or_fail();
  void reset_retries();

  const WorkerRegistry& workers_;
  Commands& commands_;
  Events& events_;

  State state_ = State::intact;
  /// Identifies the latest command, so that acknowledgements of earlier ones are ignored.
  std::uint64_t epoch_ = 0;
  std::set<WorkerId> unacknowledged_workers_;
  double last_failure_time_ = 0;
  /// The failed exchanges and shrinks since the last loss or completed exchange.
  int retry_count_ = 0;
  std::string transport_error_;
  std::optional<Failure> failure_;
};

}  // namespace rekindle::detail
