#pragma once

#include <rekindle/context.hpp>

#include "driver/driver.hpp"

/// The observers that report the progress of a run to the user.
namespace rekindle::monitor {

/// Draws a bar for each stage if standard error is connected to a terminal, and otherwise logs progress periodically.
/// It also logs the notice of `ParallelismCheck`.
std::unique_ptr<detail::Observer> make_progress_display(const Cluster& cluster, detail::Driver& driver);

/// Logs each lost rank at the warning level, and each completed recovery at the info level.
std::unique_ptr<detail::Observer> make_recovery_logger();

/// Writes the page of `--report` when the run ends. Throws `InputError` immediately if its path is not writable.
std::unique_ptr<detail::Observer> make_report(const Context& context, detail::Driver& driver);

}  // namespace rekindle::monitor
