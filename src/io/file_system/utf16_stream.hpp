#pragma once

#include <memory>
#include <string>

#include "io/file_system/input_stream.hpp"

namespace rekindle::detail {

/// Converts `input`, which starts with the byte-order `mark`, to UTF-8 without that mark. Reading throws `InputError`,
/// with `path` and the byte offset, for an unpaired surrogate or an incomplete code unit.
std::unique_ptr<InputStream> open_utf16_stream(std::unique_ptr<PeekableStream> input, Utf16Mark mark,
                                               const std::string& path);

}  // namespace rekindle::detail
