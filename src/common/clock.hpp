#pragma once

#include <chrono>

namespace rekindle {

/// Seconds since an unspecified epoch, on a monotonic clock.
inline double get_steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace rekindle
