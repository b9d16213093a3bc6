#pragma once

#include <cstddef>
#include <vector>

#include "io/file_system/file_split.hpp"

namespace rekindle::detail {

/// Divides the concatenation of `files` into partitions of nearly equal size. A `partition_count` of 0 selects
/// `plan_default_partitions`. A compressed or UTF-16 file is never split, and no partition is empty, so the result may
/// have fewer partitions than requested.
std::vector<FilePartition> plan_text_partitions(const std::vector<InputFile>& files, std::size_t partition_count);

}  // namespace rekindle::detail
