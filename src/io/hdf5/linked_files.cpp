#include "io/hdf5/linked_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <rekindle/error.hpp>

#include "common/input_log.hpp"
#include "common/posix.hpp"
#include "io/hdf5/input.hpp"

namespace rekindle::hdf5 {
namespace {

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// A leading `${ORIGIN}` stands for the directory of `parent_path`.
std::filesystem::path expand_origin(std::string prefix, const std::filesystem::path& parent_path) {
  constexpr std::string_view origin = "${ORIGIN}";
  if (prefix.starts_with(origin)) prefix.replace(0, origin.size(), parent_path.parent_path().string() + '/');
  return prefix;
}

}  // namespace

InputFile stat_linked_file(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw InputError(detail::format_system_error("read", path));
  return {std::filesystem::absolute(path), static_cast<std::uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

std::optional<std::string> find_virtual_source(const std::string& parent_path, const std::string& file_name) {
  namespace fs = std::filesystem;
  if (file_name == ".") return parent_path;
  // A path that cannot be inspected is not skipped: opening it reports the cause.
  const auto may_exist = [](const fs::path& path) {
    std::error_code error;
    return fs::status(path, error).type() != fs::file_type::not_found;
  };
  fs::path name = file_name;
  if (name.is_absolute()) {
    if (may_exist(name)) return name;
    name = name.filename();
  }
  std::vector<fs::path> directories;
  const std::string prefixes = get_environment_variable("HDF5_VDS_PREFIX");
  for (const auto prefix : std::views::split(prefixes, ':')) {
    if (!prefix.empty()) directories.push_back(expand_origin({prefix.begin(), prefix.end()}, parent_path));
  }
  directories.push_back(fs::path(parent_path).parent_path());
  directories.emplace_back();  // the working directory
  for (const fs::path& directory : directories) {
    if (may_exist(directory / name)) return fs::absolute(directory / name);
  }
  fs::path resolved_path = fs::weakly_canonical(parent_path).parent_path() / name;
  if (may_exist(resolved_path)) return resolved_path;
  return {};
}

std::vector<InputFile> list_raw_files(hid_t dataset) {
  const OwnedId creation(H5Dget_create_plist(dataset));
  const int count = check_status(H5Pget_external_count(creation));
  if (count == 0) return {};
  const std::filesystem::path directory =
      expand_origin(get_environment_variable("HDF5_EXTFILE_PREFIX"), std::filesystem::absolute(get_file_path(dataset)));
  std::uint64_t remaining_bytes = check_status(H5Sget_simple_extent_npoints(OwnedId(H5Dget_space(dataset)))) *
                                  H5Tget_size(OwnedId(H5Dget_type(dataset)));
  std::vector<InputFile> files;
  for (int index = 0; index < count && remaining_bytes > 0; ++index) {
    std::array<char, PATH_MAX + 1> name{};
    off_t offset = 0;
    hsize_t reserved_bytes = 0;
    check_status(H5Pget_external(creation, index, PATH_MAX, name.data(), &offset, &reserved_bytes));
    const std::uint64_t bytes = std::min<std::uint64_t>(reserved_bytes, remaining_bytes);
    remaining_bytes -= bytes;
    try {
      files.push_back(stat_linked_file(std::filesystem::absolute(directory / name.data())));
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "its external raw storage is missing: {}; a relative name starts at HDF5_EXTFILE_PREFIX, or else at the "
          "working directory",
          error.what()));
    }
    if (files.back().size_bytes < offset + bytes) {
      throw InputError(fmt::format("its external raw storage {} is truncated: it has {} bytes, expected {}",
                                   files.back().path, files.back().size_bytes, offset + bytes));
    }
  }
  return files;
}

void report_linked_files(const InputFile& named_file, const std::vector<InputFile>& files) {
  detail::InputListener* const listener = detail::input_listener.load();
  if (listener == nullptr) return;
  for (const InputFile& file : files) {
    if (file.path != named_file.path) listener->on_linked_file(file);
  }
}

}  // namespace rekindle::hdf5
