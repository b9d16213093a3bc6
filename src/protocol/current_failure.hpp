#pragma once

#include "protocol/protocol.hpp"

namespace rekindle::detail {

/// Describes the exception that is being handled.
Failure describe_current_exception();

}  // namespace rekindle::detail
