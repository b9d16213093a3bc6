#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <rekindle/detail/io/output.hpp>
#include <rekindle/error.hpp>
#include <rekindle/output_directory.hpp>

#include "common/atomic_file.hpp"
#include "common/posix.hpp"
#include "io/file_system/output_journal.hpp"
#include "io/file_system/part_files.hpp"
#include "io/file_system/write_error.hpp"

namespace rekindle::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_target_exists(const std::string& target) {
  throw InputError(target + " already exists; output is never overwritten, so remove it or choose another name");
}

std::string get_finished_part_path(const std::string& staging_path, std::size_t partition) {
  return fmt::format("{}/finished-{}", staging_path, partition);
}

void publish_directory(const std::string& directory, const std::string& target) {
  const std::error_code error = rename_without_replacing(directory, target);
  if (error == std::errc::file_exists) throw_target_exists(target);
  if (error) throw_write_failed(target, error.value());
}

}  // namespace

PartWriter::PartWriter(const std::string& staging_path, std::size_t partition)
    : FileWriter(PathPrefix{fmt::format("{}/attempt-{}-", staging_path, partition)}),
      finished_path_(get_finished_part_path(staging_path, partition)) {}

void PartWriter::finish() {
  FileWriter::finish(SyncMode::deferred);
  if (::rename(get_path().c_str(), finished_path_.c_str()) != 0) throw_write_failed(finished_path_);
}

OutputDirectory::OutputDirectory(const std::string& target) {
  if (target.empty()) throw InputError("the output path is empty");
  fs::path path = fs::absolute(target);
  if (!path.has_filename()) path = path.parent_path();
  target_ = path;
  const bool is_earlier_output = output_journal::reclaim_target(target_);
  std::error_code error;
  if (!is_earlier_output && fs::exists(fs::symlink_status(path, error))) throw_target_exists(target);
  if (error && error != std::errc::no_such_file_or_directory)
    throw InputError(format_system_error("create", target, error.value()));
  fs::create_directories(path.parent_path(), error);
  if (error) throw InputError(format_system_error("create", target, error.value()));
  staging_path_ = path.parent_path() / make_unique_name(".rekindle-staging-");
  output_journal::record_staging_path(staging_path_);
  if (::mkdir(staging_path_.c_str(), 0777) != 0) throw InputError(format_system_error("create", target));
}

OutputDirectory::~OutputDirectory() { remove_staging_path(staging_path_); }

void OutputDirectory::commit(std::size_t partition_count, const std::vector<std::size_t>& omitted_partitions) {
  const auto ready_path = staging_path_ + "/ready";
  if (::mkdir(ready_path.c_str(), 0777) != 0) throw_write_failed(target_);
  const std::size_t part_count = partition_count - omitted_partitions.size();
  std::vector<std::string> paths;
  for (std::size_t partition = 0; partition < partition_count; ++partition) {
    if (std::ranges::binary_search(omitted_partitions, partition)) continue;
    const auto name = "/" + make_part_name(paths.size(), part_count);
    const std::string& path = paths.emplace_back(ready_path + name);
    if (::rename(get_finished_part_path(staging_path_, partition).c_str(), path.c_str()) == 0) continue;
    if (errno != ENOENT) throw_write_failed(target_ + name);
    throw Error(format_system_error("publish", target_ + name) +
                "; the output path must be on a file system that all ranks share");
  }
  paths.append_range(mark_complete(ready_path, part_count));
  sync_deferred_files(paths);
  if (output_journal::begin_publishing(ready_path, target_, false)) publish_directory(ready_path, target_);
}

}  // namespace rekindle::detail

void rekindle::check_output_directory(const std::string& path) { const detail::OutputDirectory probe(path); }
