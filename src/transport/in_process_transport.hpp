#pragma once

#include <vector>

#include "transport/transport.hpp"

namespace rekindle::detail {

struct InProcessTransports {
  std::shared_ptr<Transport> driver;
  std::vector<std::shared_ptr<Transport>> workers;  ///< in rank order
};

/// Connects a driver with `worker_count` workers that run as threads of its process, and never fail. Their ranks are
/// consecutive from `first_worker_rank`, which is 0 if the only worker shares the driver's rank.
InProcessTransports make_in_process_transports(int first_worker_rank, int worker_count);

}  // namespace rekindle::detail
