#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace rekindle::detail {

/// The executable or a shared library of this process.
struct LoadedObject {
  std::string path;  ///< empty for the executable
  /// Of the linker's build id or, if there is none, of the loaded segments as the file holds them now.
  std::uint64_t digest = 0;
};

/// Lists the objects whose path `is_included` accepts, in load order. Those named in LD_PRELOAD are tools, not part of
/// the program, and are left out.
std::vector<LoadedObject> list_loaded_objects(const std::function<bool(const std::string&)>& is_included);

/// The paths of the objects that were loaded when the process started.
const std::vector<std::string>& get_linked_object_paths();

}  // namespace rekindle::detail
