#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace apps {

/// A record addressed to a partition by its index. Messages arrive in the order of their source partitions.
template <class T>
using Message = std::pair<std::uint64_t, T>;

/// Routes each message to the partition that its key indexes. Checkpoints store this type's name.
struct ByIndex {
  std::size_t count;
  std::size_t partitions() const { return count; }
  std::size_t operator()(std::uint64_t index) const { return index; }
};

}  // namespace apps
