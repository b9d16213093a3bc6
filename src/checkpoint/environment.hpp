#pragma once

#include <map>
#include <mutex>
#include <rekindle/input_file.hpp>
#include <set>

#include "checkpoint/manifest.hpp"

namespace rekindle::checkpoint {

/// The files that a path, a directory or a glob expanded to.
struct Listing {
  std::string pattern;
  std::vector<InputFile> files;
  bool is_listed_in_loop = false;
  /// Whether the program has written one of the files itself.
  bool is_generated = false;
};

/// The external dependencies of a checkpoint. A resumed run may not have listed or loaded all of them yet, so they are
/// recorded in the checkpoint and looked up again.
struct EnvironmentRecord {
  std::uint64_t executable_digest = 0;
  std::vector<std::pair<std::string, std::uint64_t>> library_digests;  ///< by file name
  std::string simd_level;
  std::vector<Listing> listings;
};

/// The executable, libraries and input files of this run. It is thread-safe.
class Environment {
 public:
  /// Call once MPI is loaded: its libraries do not affect results, and are excluded.
  Environment();

  /// Call on a loop's thread when the loop begins.
  void begin_loop();
  /// Files that were modified during this run are recorded only if a loop lists them. Those modified during the loop
  /// may be its scratch files, and are recorded only once it has listed them twice without a change.
  void add_listing(Listing listing);
  EnvironmentRecord make_record();
  /// Throws `Mismatch` if an input has changed, or a library unless `allows_other_build`. Later records include the
  /// listings of `saved`. Returns whether `saved` was made by this build.
  bool verify_and_adopt(const EnvironmentRecord& saved, bool allows_other_build);

  static std::uint64_t get_executable_digest();
  /// Whether the calling thread lists files only to compare them with a record.
  static bool is_verifying();

 private:
  /// Called early, so that a library is digested before a rebuild can replace its file. Returns all digests so far.
  std::map<std::string, std::uint64_t> scan_libraries();

  std::mutex mutex_;
  std::int64_t start_time_ns_;
  std::set<std::string> excluded_library_paths_;
  std::map<std::string, std::uint64_t> library_digests_;
  std::map<std::string, Listing> listings_;
  /// By pattern, a digest of the generated files in its last listing.
  std::map<std::string, std::uint64_t> generated_digests_;
};

/// Records the SIMD level of this run in `checkpoint_directory`, so that a resumed run on newer CPUs can select it.
void save_simd_level(const std::filesystem::path& checkpoint_directory);
/// Empty if none has been saved.
std::string load_simd_level(const std::filesystem::path& checkpoint_directory);

std::string describe_file_version(const InputFile& file);

}  // namespace rekindle::checkpoint
