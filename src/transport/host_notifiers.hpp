#pragma once

#include <vector>

#include "transport/futex_notifier.hpp"

namespace rekindle::detail {

/// This rank's notifier, and those of the other ranks on its host, which are mapped on first use.
class HostNotifiers {
 public:
  /// `addresses` is by rank, and includes that of `own_notifier`.
  HostNotifiers(int rank, const FutexNotifier& own_notifier, std::vector<std::string> addresses);

  const FutexNotifier& get_own() const { return own_notifier_; }
  /// Null if `rank` is on another host. Not thread-safe, but the result is, and stays valid.
  const FutexNotifier* find(int rank);
  /// Whether all ranks can signal each other, which holds once all have attached to the driver. Thread-safe.
  bool are_all_attached() const;

 private:
  const FutexNotifier own_notifier_;
  /// An address is cleared by the attempt to attach it.
  std::vector<std::string> addresses_;
  std::vector<std::optional<FutexNotifier>> notifiers_;
};

}  // namespace rekindle::detail
