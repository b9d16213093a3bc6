#pragma once

#include <rekindle/context.hpp>

#include "driver/driver.hpp"

namespace rekindle::detail {

/// The observers that the options request. Throws `InputError` if an option cannot work.
std::vector<std::unique_ptr<Observer>> make_observers(Driver& driver, const Context& context);

}  // namespace rekindle::detail
