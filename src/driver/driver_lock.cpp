#include "driver/driver_lock.hpp"

namespace rekindle::detail {
namespace {

std::mutex active_driver_mutex;
DriverPtr active_driver;

}  // namespace

DriverPtr get_active_driver() {
  const std::lock_guard lock(active_driver_mutex);
  return active_driver;
}

void set_active_driver(DriverPtr driver) {
  const std::lock_guard lock(active_driver_mutex);
  active_driver = std::move(driver);
}

DriverLock::DriverLock(const DriverPtr& slot, std::nothrow_t) : slot_(slot) {
  if (!slot_ || Task::current() != nullptr) return;
  lock_ = std::unique_lock(slot_->mutex);
  driver_ = slot_->driver;
}

DriverLock::DriverLock(const DriverPtr& slot) : DriverLock(slot, std::nothrow) {
  if (!lock_) throw Error("RDDs can be used only by the driver function, not inside a task or outside rekindle::run");
  if (driver_ == nullptr) throw Error("this Rdd, broadcast or accumulator belongs to a run that has ended");
}

}  // namespace rekindle::detail
