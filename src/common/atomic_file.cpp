#include "common/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <random>

namespace rekindle::detail {
namespace {

std::error_code get_errno_code() { return {errno, std::generic_category()}; }

}  // namespace

std::string make_unique_name(std::string_view prefix) {
  std::random_device entropy;
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%08x%08x", entropy(), entropy());
  return std::string(prefix) + digits.data();
}

std::error_code rename_without_replacing(const std::filesystem::path& source, const std::filesystem::path& target) {
  if (::syscall(SYS_renameat2, AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), RENAME_NOREPLACE) == 0) return {};
  // NFS and Lustre lack the flag. There, `link` and `mkdir` create the name exclusively.
  if (errno != EINVAL && errno != ENOSYS) return get_errno_code();
  std::error_code error;
  const bool is_directory = std::filesystem::is_directory(source, error);
  if (error) return error;
  if (!is_directory) {
    if (::link(source.c_str(), target.c_str()) != 0) return get_errno_code();
    ::unlink(source.c_str());
    return {};
  }
  if (::mkdir(target.c_str(), 0777) != 0) return get_errno_code();
  std::filesystem::rename(source, target, error);
  if (error) ::rmdir(target.c_str());
  return error;
}

std::error_code write_file_atomically(const std::filesystem::path& path, std::string_view content) {
  const std::filesystem::path temporary_path = path.parent_path() / make_unique_name(".rekindle-");
  std::FILE* const file = std::fopen(temporary_path.c_str(), "wxe");
  if (file == nullptr) return get_errno_code();
  std::error_code error;
  if (std::fwrite(content.data(), 1, content.size(), file) != content.size()) error = get_errno_code();
  if (std::fclose(file) != 0 && !error) error = get_errno_code();
  if (!error) std::filesystem::rename(temporary_path, path, error);
  if (error) ::unlink(temporary_path.c_str());
  return error;
}

void remove_staging_path(const std::filesystem::path& path) {
  // Running tasks know only the old name, so they cannot add files after the rename.
  const std::filesystem::path discarded_path = path.native() + "-discarded";
  std::error_code ignored;
  std::filesystem::rename(path, discarded_path, ignored);
  std::filesystem::remove_all(discarded_path, ignored);
  std::filesystem::remove_all(path, ignored);
}

}  // namespace rekindle::detail
