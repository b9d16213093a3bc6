#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include <rekindle/error.hpp>
#include <rekindle/input_file.hpp>

#include "common/input_log.hpp"
#include "common/posix.hpp"
#include "io/file_system/glob.hpp"
#include "io/file_system/part_files.hpp"

namespace rekindle {
namespace {

namespace fs = std::filesystem;
using detail::format_system_error;

bool is_success_marker(const fs::path& path) { return path.filename() == detail::success_marker_name; }

bool is_present(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

struct stat get_status(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw InputError(format_system_error("read", path));
  return status;
}

InputFile make_input_file(const std::string& path, const struct stat& status) {
  if (!S_ISREG(status.st_mode)) {
    throw InputError(
        path +
        " is not a regular file; input is read in parallel and again after a failure, so save it to a file first");
  }
  return {fs::absolute(path), static_cast<std::uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

void add_directory(const std::string& directory, std::vector<InputFile>& files) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with('.') && !is_success_marker(name)) names.push_back(name);
  }
  if (error) throw InputError(format_system_error("list", directory, error.value()));
  std::ranges::sort(names);
  detail::check_no_part_missing(directory, names);
  for (const auto& name : names) {
    const std::string path = fs::path(directory) / name;
    const auto status = get_status(path);
    if (S_ISDIR(status.st_mode)) {
      throw InputError(directory + " contains the directory " + name + "; to read its files too, use the input path '" +
                       (fs::path(directory) / "*").string() + "'");
    }
    files.push_back(make_input_file(path, status));
  }
}

void check_not_dataset_path(const std::string& path) {
  const std::size_t colon = path.rfind(":/");
  if (colon == path.npos || is_present(path) || !is_present(path.substr(0, colon))) return;
  throw InputError(path + " names a dataset, which is read only as a table; this input must be a file");
}

void add_path(const std::string& path, std::vector<InputFile>& files) {
  check_not_dataset_path(path);
  const auto status = get_status(path);
  if (S_ISDIR(status.st_mode)) {
    add_directory(path, files);
  } else {
    files.push_back(make_input_file(path, status));
  }
}

void add_glob(const std::string& pattern, std::vector<InputFile>& files) {
  auto paths = detail::expand_glob(pattern);
  std::erase_if(paths, is_success_marker);
  if (paths.empty()) throw InputError("no file matches " + pattern);
  for (const auto& path : paths) add_path(path, files);
}

}  // namespace

std::vector<InputFile> list_files(const std::string& pattern) {
  auto items = is_present(pattern) ? std::vector{pattern} : detail::split_at_commas(pattern);
  std::erase(items, "");
  if (items.empty()) throw InputError("the input path is empty");
  std::vector<InputFile> files;
  for (const auto& item : items) {
    if (is_present(item) || !detail::is_glob(item)) {
      add_path(item, files);
    } else {
      add_glob(item, files);
    }
  }
  if (auto* listener = detail::input_listener.load()) listener->on_listing(pattern, files);
  return files;
}

}  // namespace rekindle
