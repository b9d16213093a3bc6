#include <rekindle/context.hpp>
#include <rekindle/partitioner.hpp>

#include "driver/driver.hpp"

namespace rekindle {

Recovery Context::recovery() const {
  const detail::DriverLock driver(driver_);
  driver->handle_pending_events();
  Recovery counters = driver->recovery;
  counters.resumed_from_round = resumed_from_round_;
  return counters;
}

Metrics Context::metrics() const { return detail::DriverLock(driver_)->metrics; }

void Context::declare_pure() { detail::DriverLock(driver_)->nodes().declare_new_nodes_pure(); }

void Context::cancel() { detail::Driver::cancel(); }

std::size_t Context::choose_partitions(std::optional<std::int64_t> requested_count, std::size_t default_count) const {
  if (requested_count) return detail::validate_partition_count(*requested_count);
  return options_.partitions != 0 ? options_.partitions : default_count;
}

}  // namespace rekindle
