#include "io/file_system/file_split.hpp"

#include <algorithm>
#include <numeric>

#include <rekindle/partitioning.hpp>

namespace rekindle::detail {

std::vector<std::size_t> allocate_default_partitions(std::span<const std::uint64_t> file_sizes) {
  const auto total_bytes = std::accumulate(file_sizes.begin(), file_sizes.end(), std::uint64_t{0});
  const std::size_t count_by_size = default_partitions(total_bytes);
  const auto count_partitions = [&](std::uint64_t size_bytes) {
    return static_cast<std::size_t>((__uint128_t{size_bytes} * count_by_size + total_bytes - 1) / total_bytes);
  };
  const std::size_t group_count = std::min(file_sizes.size(), max_partitions_by_item_count);

  std::vector<std::size_t> counts;
  std::size_t next_group = 0;
  std::uint64_t shared_bytes = 0;  // of the files since the last one that starts a partition
  for (const std::uint64_t size_bytes : file_sizes) {
    const bool starts_group = counts.size() == slice_start(file_sizes.size(), next_group, group_count);
    next_group += starts_group ? 1 : 0;
    const bool is_appended = !starts_group && count_partitions(shared_bytes + size_bytes) == 1;
    shared_bytes = (is_appended ? shared_bytes : 0) + size_bytes;
    counts.push_back(is_appended ? 0 : count_partitions(size_bytes));
  }
  return counts;
}

std::vector<FilePartition> plan_default_partitions(
    std::vector<InputFile> files, const std::function<std::uint64_t(const InputFile&)>& get_unit_bytes) {
  std::erase_if(files, [](const InputFile& file) { return file.size_bytes == 0; });
  std::vector<std::uint64_t> file_sizes(files.size());
  std::ranges::transform(files, file_sizes.begin(), &InputFile::size_bytes);
  const std::vector<std::size_t> counts = allocate_default_partitions(file_sizes);

  std::vector<FilePartition> partitions;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const InputFile& file = files[index];
    if (counts[index] == 0) {
      partitions.back().splits.push_back(make_whole_file_split(file));
      continue;
    }
    const std::uint64_t unit_bytes = counts[index] == 1 ? file.size_bytes : get_unit_bytes(file);
    const std::uint64_t unit_count = file.size_bytes / unit_bytes;
    const std::size_t split_count = std::min(counts[index], unit_count);
    for (std::size_t split = 0; split < split_count; ++split) {
      partitions.push_back({{{file, slice_start(unit_count, split, split_count) * unit_bytes,
                              slice_start(unit_count, split + 1, split_count) * unit_bytes}}});
    }
  }
  return partitions;
}

}  // namespace rekindle::detail
