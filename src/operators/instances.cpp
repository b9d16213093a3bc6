#include <rekindle/detail/operators/instances.hpp>

namespace rekindle::detail {

RK_INSTANCES(template)

}  // namespace rekindle::detail
