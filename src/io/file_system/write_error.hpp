#pragma once

#include <rekindle/error.hpp>

#include "common/posix.hpp"

namespace rekindle::detail {

[[noreturn]] inline void throw_write_failed(const std::string& path, int code = errno) {
  const bool is_disk_full = code == ENOSPC || code == EDQUOT;
  throw Error(format_system_error("write", path, code) +
              (is_disk_full ? "; the disk is full, so free space or write elsewhere" : ""));
}

}  // namespace rekindle::detail
