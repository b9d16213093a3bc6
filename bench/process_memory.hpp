#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace bench {

/// The value of `field`, such as "VmRSS:", in /proc/PID/status. 0 if the process does not exist.
inline std::int64_t read_memory_bytes(std::int64_t pid, const std::string& field) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  std::string token;
  while (status >> token && token != field) {
  }
  std::int64_t kilobytes = 0;
  status >> kilobytes;
  return kilobytes * 1024;
}

}  // namespace bench
