#include "transport/world.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/module.hpp"

namespace rekindle::detail {

bool World::was_launched() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

World& World::load() { return *load_module_function<decltype(rekindle_mpi_world)>("mpi", "rekindle_mpi_world")(); }

}  // namespace rekindle::detail
