#include <rekindle/version.hpp>

namespace rekindle {

const char* version() { return REKINDLE_VERSION; }

}  // namespace rekindle
