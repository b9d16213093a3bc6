#pragma once

#include <cstddef>

#include <rekindle/cursor.hpp>

namespace rekindle::table {

/// A source with one record per partition: the result of `Scan(plan, partition)`.
template <class Plan, auto Scan>
struct ScanSource {
  using Record = decltype(Scan(Plan{}, 0));
  Plan plan;
  std::size_t partition_count = 0;

  std::size_t partitions() const { return partition_count; }
  void read(std::size_t partition, Emit<Record>& emit) const { emit(Scan(plan, partition)); }
};

}  // namespace rekindle::table
