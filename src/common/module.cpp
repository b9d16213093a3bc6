#include "common/module.hpp"

#include <dlfcn.h>

#include <rekindle/error.hpp>

namespace rekindle::detail {

void* load_module_symbol(const std::string& module_name, const char* symbol_name) {
  // The file is found through the calling binary's run-time path. MPI's plug-ins need its symbols to be global.
  const std::string file_name = "librekindle-" + module_name + "-" REKINDLE_VERSION ".so";
  void* const module = dlopen(file_name.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  void* const symbol = module != nullptr ? dlsym(module, symbol_name) : nullptr;
  if (symbol == nullptr) throw InputError("cannot load the " + module_name + " module: " + dlerror());
  return symbol;
}

}  // namespace rekindle::detail
