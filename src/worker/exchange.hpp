#pragma once

#include "transport/transport.hpp"
#include "worker/catalog.hpp"

namespace rekindle::detail {

/// Collective. Sends slices to the workers that `exchange` names and stores the received ones, either all or none.
/// What stays on this worker is not copied. Runs no user code.
reply::Exchanged run_exchange(const command::Exchange& exchange, std::span<const Assignment> map_ranges, WorkerId self,
                              Catalog& catalog, Transport& transport);

}  // namespace rekindle::detail
