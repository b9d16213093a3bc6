#include "io/text/text_plan.hpp"

#include <algorithm>

#include <rekindle/partitioning.hpp>

#include "io/file_system/file_format.hpp"

namespace rekindle::detail {
namespace {

std::vector<FilePartition> split_concatenation(const std::vector<InputFile>& files, std::size_t partition_count) {
  const std::uint64_t total_bytes = compute_total_bytes(files);
  partition_count = std::min(partition_count == 0 ? default_partitions(total_bytes) : partition_count, total_bytes);

  std::vector<FilePartition> partitions;
  std::uint64_t planned_bytes = 0;
  std::uint64_t partition_end = 0;
  std::size_t slice_index = 0;
  for (const InputFile& file : files) {
    for (std::uint64_t begin = 0; begin < file.size_bytes;) {
      if (partition_end <= planned_bytes) partitions.emplace_back();
      while (partition_end <= planned_bytes) partition_end = slice_start(total_bytes, ++slice_index, partition_count);
      std::uint64_t end = std::min(file.size_bytes, begin + partition_end - planned_bytes);
      if (begin == 0 && end < file.size_bytes && !is_splittable(file)) end = file.size_bytes;
      partitions.back().splits.push_back({file, begin, end});
      planned_bytes += end - begin;
      begin = end;
    }
  }
  return partitions;
}

/// Identifies each split file once, instead of once in each of its partitions.
void mark_plain_text(std::vector<FilePartition>& partitions) {
  bool is_plain_text = false;
  for (FilePartition& partition : partitions) {
    for (FileSplit& split : partition.splits) {
      if (split.begin == 0)
        is_plain_text = split.end < split.file.size_bytes && is_text_format(identify_format(split.file));
      split.is_plain_text = is_plain_text;
    }
  }
}

}  // namespace

std::vector<FilePartition> plan_text_partitions(const std::vector<InputFile>& files, std::size_t partition_count) {
  const auto get_unit_bytes = [](const InputFile& file) { return is_splittable(file) ? 1 : file.size_bytes; };
  std::vector<FilePartition> partitions = partition_count == 0 && !uses_legacy_partition_counts()
                                              ? plan_default_partitions(files, get_unit_bytes)
                                              : split_concatenation(files, partition_count);
  mark_plain_text(partitions);
  return partitions;
}

}  // namespace rekindle::detail
