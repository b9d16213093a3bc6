#pragma once

#include <string>

/// A module contains the code that depends on a library that is slow to load, so that only the jobs that use it load
/// it.
namespace rekindle::detail {

/// Loads the module that `rekindle_add_module` built under `module_name`, and returns the address of its `extern "C"`
/// symbol. The module is never unloaded. Throws `InputError` if either is missing.
void* load_module_symbol(const std::string& module_name, const char* symbol_name);

template <class Function>
Function* load_module_function(const std::string& module_name, const char* function_name) {
  return reinterpret_cast<Function*>(load_module_symbol(module_name, function_name));
}

}  // namespace rekindle::detail
