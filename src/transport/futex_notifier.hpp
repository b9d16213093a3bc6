#pragma once

#include <optional>
#include <string>

namespace rekindle::detail {

/// Lets a process block until another process on its host has sent it a message. MPI can only be polled, and each poll
/// preempts a task that shares the core. The futex is in a memfd, so a killed job leaves no shared memory object.
class FutexNotifier {
 public:
  /// Creates a notifier for this process to wait on. It stays mapped until the process ends, as do attached ones.
  static FutexNotifier create();
  /// Maps another process's notifier. Returns `std::nullopt` if `address` is from another host or is not accessible.
  static std::optional<FutexNotifier> attach(const std::string& address);

  const std::string& get_address() const { return address_; }
  /// The number of successful calls to `attach`, in all processes.
  int get_attached_count() const;

  void notify() const;
  /// Returns at once if `notify` has been called since the last wait. Only one thread may wait at a time.
  void wait(double timeout_seconds) const;

 private:
  struct SharedState;
  FutexNotifier(int descriptor, std::string address);

  SharedState* shared_;
  std::string address_;
};

}  // namespace rekindle::detail
