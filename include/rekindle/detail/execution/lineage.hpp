#pragma once

#include <cstdint>
#include <rekindle/storage_level.hpp>
#include <vector>

/// The types of a lineage graph that the driver, the scheduler and the workers share.
namespace rekindle::detail {

using NodeId = std::uint64_t;
using PartitionId = std::uint32_t;

/// The partitions from `begin` up to, but not including, `end`.
struct PartitionRange {
  PartitionId begin = 0;
  PartitionId end = 0;

  PartitionId size() const { return end - begin; }
  bool empty() const { return begin == end; }
  bool contains(PartitionRange other) const { return begin <= other.begin && other.end <= end; }
  bool operator==(const PartitionRange&) const = default;
};

enum class NodeKind : std::uint8_t {
  pipelined,        ///< computed inside the tasks that read it, unless persisted
  supplied,         ///< its partitions come from the driver
  map_output,       ///< stored by bucket, for a shuffle
  shuffled,         ///< the buckets of its one `map_output` parent, delivered by an exchange
  value,            ///< no partitions: a broadcast or a partitioner that other nodes use
  partial_results,  ///< the subtrees of a reduction, each stored at its first partition
};

/// Which partitions of a parent each partition p reads.
struct Mapping {
  enum Rule : std::uint8_t {
    none,
    same,      ///< p
    window,    ///< p - a, if that is below b
    grouped,   ///< one of b even ranges of the parent's a partitions
    quotient,  ///< p / a
    modulo,    ///< p % a
    listed,    ///< table[p]
  };
  Rule rule = same;
  PartitionId a = 0;
  PartitionId b = 0;
  std::vector<std::vector<PartitionId>> table = {};

  template <class Visit>
  void for_each(PartitionId p, Visit&& visit) const {
    const auto get_boundary = [&](std::uint64_t group) { return static_cast<PartitionId>(group * a / b); };
    switch (rule) {
      case none: break;
      case same: visit(p); break;
      case window:
        if (p - a < b) visit(p - a);
        break;
      case grouped:
        for (PartitionId q = get_boundary(p); q < get_boundary(p + 1); ++q) visit(q);
        break;
      case quotient: visit(p / a); break;
      case modulo: visit(p % a); break;
      case listed:
        for (const PartitionId q : table[p]) visit(q);
        break;
    }
  }
};

struct Dependency {
  NodeId parent = 0;
  Mapping mapping;
};

}  // namespace rekindle::detail
