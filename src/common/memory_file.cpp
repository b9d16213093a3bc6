#include "common/memory_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "common/atomic_file.hpp"

namespace rekindle::detail {

void check_shared_memory_call(const char* name, bool has_succeeded) {
  if (has_succeeded) return;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), fmt::format("cannot share memory between ranks: {}", name));
}

// An address is the descriptor's path in /proc and the memfd's random name, since the path may exist on other hosts
// too.
MemoryFile MemoryFile::create() {
  const std::string name = make_unique_name("rekindle-");
  const int descriptor = memfd_create(name.c_str(), MFD_CLOEXEC);
  check_shared_memory_call("memfd_create", descriptor >= 0);
  return {descriptor, fmt::format("/proc/{}/fd/{} {}", getpid(), descriptor, name)};
}

int MemoryFile::open(const std::string& address) {
  const std::string path = address.substr(0, address.find(' '));
  std::error_code ignored;
  if (!std::filesystem::read_symlink(path, ignored).native().contains(address.substr(path.size() + 1))) return -1;
  return ::open(path.c_str(), O_RDWR | O_CLOEXEC);
}

}  // namespace rekindle::detail
