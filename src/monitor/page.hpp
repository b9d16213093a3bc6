#pragma once

#include "monitor/history.hpp"

namespace rekindle::monitor {

/// Renders report.html: one page that has no scripts and loads no resources.
std::string render_page(const History& history);

}  // namespace rekindle::monitor
