#pragma once

#include <mutex>
#include <rekindle/detail/execution/node.hpp>

namespace rekindle::detail {

class Driver;

/// The target of a `DriverPtr`.
struct DriverSlot {
  std::recursive_mutex mutex;
  Driver* driver = nullptr;  ///< null after the run
};

/// Exclusive access to a driver, so that several threads may use RDDs. Their jobs run one at a time.
class DriverLock {
 public:
  /// Throws `Error` inside a task and after the run.
  explicit DriverLock(const DriverPtr& slot);
  /// Does not throw, and converts to false in those cases.
  DriverLock(const DriverPtr& slot, std::nothrow_t);

  explicit operator bool() const { return driver_ != nullptr; }
  Driver& operator*() const { return *driver_; }
  Driver* operator->() const { return driver_; }

 private:
  DriverPtr slot_;  ///< keeps the mutex alive if the last node is released under the lock
  std::unique_lock<std::recursive_mutex> lock_;
  Driver* driver_ = nullptr;
};

/// Sets the result of `get_active_driver`.
void set_active_driver(DriverPtr driver);

}  // namespace rekindle::detail
