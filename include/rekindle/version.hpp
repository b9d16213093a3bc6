#pragma once

namespace rekindle {

/// The library's release, as "major.minor.patch".
const char* version();

}  // namespace rekindle
