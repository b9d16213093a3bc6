#include "checkpoint/environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <expected>
#include <fstream>
#include <rekindle/detail/serialization/codec.hpp>
#include <rekindle/error.hpp>
#include <tuple>

#include "checkpoint/digest.hpp"
#include "common/atomic_file.hpp"
#include "execution/loaded_objects.hpp"
#include "operators/kernels/simd_level.hpp"

namespace rekindle::checkpoint {
namespace {

constexpr const char* simd_level_file_name = "simd-level";

thread_local bool is_verifying_listing = false;
thread_local std::int64_t loop_start_time_ns = 0;

std::int64_t get_time_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool is_any_modified_since(const std::vector<InputFile>& files, std::int64_t time_ns) {
  return std::ranges::any_of(files, [time_ns, now = get_time_ns()](const InputFile& file) {
    return file.modified_ns > time_ns && file.modified_ns <= now;
  });
}

using ListResult = std::expected<std::vector<InputFile>, std::string>;

ListResult list_current_files(const std::string& pattern) {
  ListResult files;
  is_verifying_listing = true;
  try {
    files = list_files(pattern);
  } catch (const InputError& error) {
    files = std::unexpected(error.what());
  }
  is_verifying_listing = false;
  return files;
}

std::optional<Mismatch> find_change(const Listing& listing, const ListResult& files) {
  if (!files) return Mismatch{"the input " + listing.pattern, "present", files.error()};
  std::map<std::string, std::pair<std::string, std::string>> versions;
  for (const InputFile& file : listing.files) versions[file.path] = {describe_file_version(file), "none"};
  for (const InputFile& file : *files)
    versions.try_emplace(file.path, "none", "").first->second.second = describe_file_version(file);
  for (const auto& [path, version] : versions) {
    if (version.first != version.second) return Mismatch{"the input " + path, version.first, version.second};
  }
  return std::nullopt;
}

}  // namespace

void save_simd_level(const std::filesystem::path& checkpoint_directory) {
  // A failure is ignored, because the file is only a hint: the level in each manifest decides whether it is resumed.
  std::ignore = detail::write_file_atomically(checkpoint_directory / simd_level_file_name,
                                              fmt::format("{}\n", detail::get_simd_level()));
}

std::string load_simd_level(const std::filesystem::path& checkpoint_directory) {
  std::string level;
  std::ifstream file(checkpoint_directory / simd_level_file_name);
  // A line without a newline is truncated.
  return std::getline(file, level) && !file.eof() ? level : "";
}

std::string describe_file_version(const InputFile& file) {
  return fmt::format("{} bytes, modified {} ns after 1970", file.size_bytes, file.modified_ns);
}

Environment::Environment() : start_time_ns_(get_time_ns()) {
  detail::list_loaded_objects([&](const std::string& path) {
    if (!std::ranges::contains(detail::get_linked_object_paths(), path)) excluded_library_paths_.insert(path);
    return false;
  });
  scan_libraries();
}

bool Environment::is_verifying() { return is_verifying_listing; }

std::uint64_t Environment::get_executable_digest() {
  static const std::uint64_t digest =
      detail::list_loaded_objects([](const std::string& path) { return path.empty(); }).at(0).digest;
  return digest;
}

std::map<std::string, std::uint64_t> Environment::scan_libraries() {
  const std::lock_guard lock(mutex_);
  const auto is_new = [&](const std::string& path) {
    return !path.empty() && excluded_library_paths_.insert(path).second;
  };
  for (const detail::LoadedObject& library : detail::list_loaded_objects(is_new))
    library_digests_[std::filesystem::path(library.path).filename()] = library.digest;
  return library_digests_;
}

void Environment::begin_loop() {
  loop_start_time_ns = get_time_ns();
  scan_libraries();
}

void Environment::add_listing(Listing listing) {
  listing.is_generated = is_any_modified_since(listing.files, start_time_ns_);
  if (listing.is_generated && !listing.is_listed_in_loop) return;
  const std::lock_guard lock(mutex_);
  if (listing.is_generated && is_any_modified_since(listing.files, loop_start_time_ns)) {
    constexpr std::size_t max_generated_patterns = 4096;
    if (generated_digests_.size() > max_generated_patterns) generated_digests_.clear();
    const std::uint64_t digest = compute_digest(detail::to_bytes(listing.files));
    if (std::exchange(generated_digests_[listing.pattern], digest) != digest) return;
  }
  listings_.try_emplace(std::string(listing.pattern), std::move(listing));
}

EnvironmentRecord Environment::make_record() {
  EnvironmentRecord record{get_executable_digest(), {std::from_range, scan_libraries()}, detail::get_simd_level()};
  const std::lock_guard lock(mutex_);
  // A loop may replace or remove a file that it has read. The saved state then no longer depends on that path.
  std::erase_if(listings_, [](const auto& entry) {
    return entry.second.is_listed_in_loop && find_change(entry.second, list_current_files(entry.first));
  });
  for (const auto& [pattern, listing] : listings_) record.listings.push_back(listing);
  return record;
}

bool Environment::verify_and_adopt(const EnvironmentRecord& saved, bool allows_other_build) {
  for (const Listing& listing : saved.listings) {
    const auto files = list_current_files(listing.pattern);
    // The program may have removed its own files, or have written them again before the loop.
    if (listing.is_generated && (!files || is_any_modified_since(*files, start_time_ns_))) continue;
    if (const auto change = find_change(listing, files)) throw Mismatch(*change);
  }
  if (saved.simd_level != detail::get_simd_level())
    throw Mismatch{"the SIMD level of the kernels, which depends on the CPUs and REKINDLE_SIMD", saved.simd_level,
                   detail::get_simd_level()};
  bool is_same_build = saved.executable_digest == get_executable_digest();
  const auto libraries = scan_libraries();
  for (const auto& [name, digest] : saved.library_digests) {
    const auto loaded = libraries.find(name);
    if (loaded == libraries.end() || loaded->second == digest) continue;
    is_same_build = false;
    if (allows_other_build) continue;
    throw Mismatch{"the build of the library " + name, fmt::format("{:016x}", digest),
                   fmt::format("{:016x}", loaded->second)};
  }
  const std::lock_guard lock(mutex_);
  for (const Listing& listing : saved.listings) listings_.try_emplace(listing.pattern, listing);
  return is_same_build;
}

}  // namespace rekindle::checkpoint
