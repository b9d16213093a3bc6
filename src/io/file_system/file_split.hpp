#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <rekindle/input_file.hpp>

namespace rekindle::detail {

/// The records of a file that start at a byte offset in [begin, end).
struct FileSplit {
  InputFile file;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  /// The driver has identified the file as uncompressed text, so a reader need not inspect its start.
  bool is_plain_text = false;
};

/// The input of one partition, in reading order.
struct FilePartition {
  std::vector<FileSplit> splits;
};

inline FileSplit make_whole_file_split(const InputFile& file) { return {file, 0, file.size_bytes}; }

inline std::uint64_t compute_total_bytes(const std::vector<InputFile>& files) {
  std::uint64_t total_bytes = 0;
  for (const InputFile& file : files) total_bytes += file.size_bytes;
  return total_bytes;
}

/// The default partitioning of files of these sizes in bytes, which must be positive. For each file, returns the number
/// of partitions into which it is split, or 0 if it is appended to the last partition of the preceding file. n files
/// get at least min(n, 1024) partitions, and none is larger than `default_partitions` equal ones would be.
std::vector<std::size_t> allocate_default_partitions(std::span<const std::uint64_t> file_sizes);

/// Splits the non-empty `files` as `allocate_default_partitions` specifies, but only at multiples of
/// `get_unit_bytes(file)`, which must divide the file's size.
std::vector<FilePartition> plan_default_partitions(
    std::vector<InputFile> files, const std::function<std::uint64_t(const InputFile&)>& get_unit_bytes);

}  // namespace rekindle::detail
