#pragma once

namespace rekindle::detail {

/// Enables `copy_with_sharing`. `descriptor` is a memfd that all workers of the host pass, each before its first task.
void set_host_store(int descriptor);

}  // namespace rekindle::detail
