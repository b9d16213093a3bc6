#pragma once

#include "scheduler/events.hpp"

namespace rekindle::detail {

/// Receives the scheduler's events on the driver's thread. It may look up the nodes that an event names, and their
/// ancestors, during the call; their `DriverNode`s last until the job ends. An observer that throws is removed, and the
/// running job fails with its exception.
class Observer {
 public:
  virtual ~Observer() = default;
  /// `now` is in seconds of the steady clock.
  virtual void on_event(const Event& event, double now) = 0;
  /// Called often while a job runs.
  virtual void on_tick([[maybe_unused]] double now) {}
  /// Called once, when the driver function has ended. `error` is empty unless it threw.
  virtual void on_end([[maybe_unused]] int status, [[maybe_unused]] const std::string& error) {}
};

}  // namespace rekindle::detail
