#include "runtime/observers.hpp"

#include "monitor/monitors.hpp"

namespace rekindle::detail {

std::vector<std::unique_ptr<Observer>> make_observers(Driver& driver, const Context& context) {
  std::vector<std::unique_ptr<Observer>> observers;
  // First, so that a bar is erased before a line is written.
  if (!context.quiet()) observers.push_back(monitor::make_progress_display(context.cluster(), driver));
  observers.push_back(monitor::make_recovery_logger());
  if (!context.options().report.empty()) observers.push_back(monitor::make_report(context, driver));
  return observers;
}

}  // namespace rekindle::detail
