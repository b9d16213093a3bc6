#pragma once

#include <cstdint>
#include <vector>

#include "io/hdf5/plan.hpp"

// Divides a plan into partitions. They are consecutive in row-major order, and start on chunk boundaries.
namespace rekindle::hdf5 {

/// The input of one partition: rows [`begin_row`, `end_row`), or a hyperslab within one row.
struct Split {
  std::uint64_t begin_row = 0;
  std::uint64_t end_row = 0;
  /// Empty for whole rows. Otherwise replaces `Part::axes`, from which it differs only after the first axis.
  std::vector<Axis> axes;
};

/// The splits from each of `row_boundaries` to the next.
std::vector<Split> make_row_splits(const std::vector<std::uint64_t>& row_boundaries);

/// Returns `partition_count` splits, or the default number if that is 0. `record_bytes` is the size of a record if
/// records are elements, and 0 if they are rows, which are never divided.
[[gnu::cold]] std::vector<Split> plan_splits(const Plan& plan, std::size_t partition_count, std::size_t record_bytes);

}  // namespace rekindle::hdf5
