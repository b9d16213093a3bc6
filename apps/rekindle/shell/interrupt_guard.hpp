#pragma once

#include <csignal>

namespace apps::shell {

/// While a guard exists, SIGINT does not end the process: it cancels the running job, and those that start after it.
/// At most one guard may exist, on the driver's thread.
class InterruptGuard {
 public:
  /// If `interrupts_system_calls`, SIGINT makes a blocking system call of this thread fail with EINTR.
  explicit InterruptGuard(bool interrupts_system_calls);
  InterruptGuard(const InterruptGuard&) = delete;
  ~InterruptGuard();

  bool is_interrupted() const;

 private:
  struct sigaction previous_action_{};
};

}  // namespace apps::shell
