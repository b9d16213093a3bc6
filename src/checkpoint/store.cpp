#include "checkpoint/store.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <set>
#include <thread>

#include <fmt/format.h>

#include <rekindle/partitioning.hpp>

#include "common/atomic_file.hpp"
#include "common/testing.hpp"

namespace rekindle::checkpoint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t retained_checkpoint_count = 2;
constexpr const char* completed_marker_name = "completed";

/// Whether `name` is `prefix` and 16 digits. The store neither reads nor removes any other file.
bool is_store_file_name(const std::string& name, std::string_view prefix) {
  return name.starts_with(prefix) && name.size() == prefix.size() + 16 &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == std::string::npos;
}

/// Retries, because the driver of an earlier attempt may still be exiting. Succeeds if `flock` is unsupported.
bool acquire_lock(std::FILE* file, double timeout_seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(timeout_seconds);
  while (::flock(::fileno(file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return true;
}

std::string get_property(const Identity& identity, const std::string& name) {
  const auto found = identity.find(name);
  return found == identity.end() ? "none" : found->second;
}

std::vector<fs::path> list_manifests_newest_first(const fs::path& directory) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::directory_iterator(directory)) {
    if (is_store_file_name(entry.path().filename(), "round-")) paths.push_back(entry.path());
  }
  std::sort(paths.rbegin(), paths.rend());
  return paths;
}

/// Ignores every error, which the store reports if the job uses this directory.
std::optional<Manifest> read_newest_valid_manifest(const fs::path& directory) try {
  for (const fs::path& path : list_manifests_newest_first(directory)) {
    try {
      return read_manifest(path);
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
} catch (const fs::filesystem_error&) {
  return std::nullopt;
}

}  // namespace

bool has_legacy_checkpoint(const fs::path& checkpoint_directory, const Identity& properties) {
  std::error_code error;
  for (fs::directory_iterator entry(checkpoint_directory, error), end; entry != end; entry.increment(error)) {
    const auto manifest = read_newest_valid_manifest(entry->path());
    if (manifest && manifest->has_legacy_partition_counts && std::ranges::includes(manifest->identity, properties))
      return true;
  }
  return false;
}

Store::Store(const fs::path& directory, Identity identity, double lock_timeout_seconds)
    : directory_(fs::absolute(directory)), identity_(std::move(identity)) {
  std::error_code error;
  const bool is_created = fs::create_directories(directory_, error);
  if (!error) lock_file_.reset(std::fopen((directory_ / "lock").c_str(), "ae"));
  if (!lock_file_) {
    throw InputError(fmt::format("cannot store checkpoints in {}: {}", directory_.string(),
                                 error ? error.message() : std::strerror(errno)));
  }
  if (!acquire_lock(lock_file_.get(), lock_timeout_seconds)) {
    throw InputError(
        fmt::format("the checkpoint directory {} is locked by another running job; choose another --checkpoint-dir",
                    directory_.string()));
  }
  if (is_created) sync_directory(directory_.parent_path());
}

fs::path Store::make_manifest_path(std::uint64_t iteration) const {
  return directory_ / fmt::format("round-{:016}", iteration);
}

void Store::check_identity(const Manifest& manifest) const {
  for (const Identity* properties : {&identity_, &manifest.identity}) {
    for (const auto& [name, value] : *properties) {
      if (get_property(identity_, name) != get_property(manifest.identity, name))
        throw Mismatch{name, get_property(manifest.identity, name), get_property(identity_, name)};
    }
  }
  if (manifest.has_legacy_partition_counts != detail::uses_legacy_partition_counts())
    throw Mismatch{"it has the default partition counts of another release than the job's other checkpoints"};
}

void Store::translate_rejection(const std::function<void()>& action) const {
  constexpr std::string_view remedy = "Remove that directory, or choose another --checkpoint-dir.";
  try {
    action();
  } catch (const Mismatch& mismatch) {
    const std::string values = mismatch.saved_value.empty() ? std::string()
                                                            : fmt::format("\n    saved:   {}\n    current: {}",
                                                                          mismatch.saved_value, mismatch.current_value);
    throw InputError(fmt::format("the checkpoint in {} belongs to another job, and was not resumed\n  {}{}\n{}",
                                 directory_.string(), mismatch.subject, values, remedy));
  } catch (const Unresumable& unresumable) {
    throw InputError(
        fmt::format("the checkpoint in {} was not resumed: {}\n{}", directory_.string(), unresumable.reason, remedy));
  }
}

std::optional<Manifest> Store::resume(const std::function<void(const Manifest&)>& verify,
                                      const std::function<void(const std::string&)>& report_corruption) {
  for (const auto& path : list_manifests_newest_first(directory_)) {
    try {
      Manifest manifest = read_manifest(path);
      // The predecessor of the resumed checkpoint is retained as its fallback.
      if (retained_.empty()) {
        translate_rejection([&] {
          check_identity(manifest);
          verify(manifest);
        });
      }
      datasets_.insert(datasets_.end(), manifest.datasets.begin(), manifest.datasets.end());
      retained_.push_front(std::move(manifest));
      if (retained_.size() == retained_checkpoint_count) break;
    } catch (const CorruptCheckpoint& error) {
      if (retained_.empty()) report_corruption(error.what());
    }
  }
  if (retained_.empty()) return {};
  return retained_.back();
}

std::shared_ptr<Dataset> Store::create_dataset() {
  auto dataset = std::make_shared<Dataset>();
  dataset->directory = directory_ / detail::make_unique_name("rdd-");
  std::error_code error;
  fs::create_directory(dataset->directory, error);
  if (error)
    throw Error(fmt::format("cannot write the checkpoint {}: {}", dataset->directory.string(), error.message()));
  sync_directory(directory_);
  datasets_.push_back(dataset);
  return dataset;
}

void Store::commit(Manifest manifest) {
  assert(std::ranges::all_of(manifest.datasets, [&](const auto& dataset) { return contains(*dataset); }));
  manifest.identity = identity_;
  manifest.has_legacy_partition_counts = detail::uses_legacy_partition_counts();
  testing::reach_fault_point("checkpoint-commit");
  write_manifest(manifest, make_manifest_path(manifest.iteration));
  testing::reach_fault_point("checkpoint-committed");
  if (!retained_.empty() && retained_.back().iteration == manifest.iteration) retained_.pop_back();
  retained_.push_back(std::move(manifest));
  if (retained_.size() > retained_checkpoint_count) retained_.pop_front();
  remove_unused_files();
  fs::remove(directory_ / completed_marker_name);
}

void Store::mark_job_completed(const fs::path& directory) {
  // The program may have removed its checkpoints itself.
  if (fs::exists(directory)) create_marker(directory / completed_marker_name);
}

bool Store::is_job_completed() const { return fs::exists(directory_ / completed_marker_name); }

void create_marker(const fs::path& path) {
  fs::create_directories(path.parent_path());
  if (!std::ofstream(path)) throw Error(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  sync_directory(path.parent_path());
}

/// Errors are ignored, because removal is retried after the next commit.
void Store::remove_unused_files() {
  std::erase_if(datasets_, [](const auto& dataset) { return dataset.expired(); });
  std::set<fs::path> used;
  for (const auto& manifest : retained_) used.insert(make_manifest_path(manifest.iteration));
  for (const auto& weak : datasets_) {
    if (const auto dataset = weak.lock()) used.insert(dataset->directory);
  }
  // Manifests are removed first, so that none references a missing dataset.
  for (const char* prefix : {"round-", "rdd-", "partial-"}) {
    for (const auto& entry : fs::directory_iterator(directory_)) {
      std::error_code ignored;
      if (is_store_file_name(entry.path().filename(), prefix) && !used.contains(entry.path()))
        fs::remove_all(entry, ignored);
    }
  }
}

}  // namespace rekindle::checkpoint
