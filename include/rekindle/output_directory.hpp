#pragma once

#include <string>

namespace rekindle {

/// Throws the `InputError` that saving an RDD to the directory `path` would throw, so that a long job can fail before
/// it starts. Creates the missing parent directories of `path`.
void check_output_directory(const std::string& path);

}  // namespace rekindle
