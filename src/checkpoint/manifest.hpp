#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace rekindle::checkpoint {

/// One saved RDD: a directory with a file for each partition, except that small ones share the *bundle*.
struct Dataset {
  std::filesystem::path directory;
  std::vector<std::uint64_t> checksums;  ///< by partition
  std::string layout;                    ///< the serialised storage level and partitioner
  /// Empty if there is no bundle. Otherwise partition p has the bytes from entry p to entry p + 1 of it, or has its own
  /// file if those are equal.
  std::vector<std::uint64_t> bundle_offsets;
};

inline constexpr const char* bundle_file_name = "part-bundle";

/// The checksum is part of the name, so two attempts at one partition never replace each other's bytes.
std::string make_part_name(std::uint64_t partition, std::uint64_t checksum);

/// The inputs of the job that wrote a checkpoint. The keys are stored, and appear in error messages.
using Identity = std::map<std::string, std::string>;

/// Thrown if a checkpoint belongs to another job. `Store::translate_rejection` turns it into an `InputError`.
struct Mismatch {
  std::string subject;
  std::string saved_value = {};  ///< empty if `subject` describes the difference
  std::string current_value = {};
};

/// As `Mismatch`, for this job's checkpoint if it cannot reproduce the result of an uninterrupted run.
struct Unresumable {
  std::string reason;
};

/// A loop's state after `iteration` iterations.
struct Manifest {
  std::uint64_t iteration = 0;
  bool is_finished = false;
  Identity identity;
  std::string values;  ///< the state apart from its RDDs, serialised
  std::vector<std::shared_ptr<const Dataset>> datasets;
  std::string details;  ///< further dependencies and the accumulators, serialised; empty in version 1
  /// Whether the job has the default partition counts of format versions 1 and 2, which it then keeps.
  bool has_legacy_partition_counts = false;
  std::uint64_t version = 0;  ///< the format version of the file that was read
};

/// Publishes the manifest atomically. Its datasets must be in the same directory.
void write_manifest(const Manifest& manifest, const std::filesystem::path& path);

/// Throws `CorruptCheckpoint`.
Manifest read_manifest(const std::filesystem::path& path);

}  // namespace rekindle::checkpoint
