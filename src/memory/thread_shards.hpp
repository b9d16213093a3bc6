#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

namespace rekindle::detail {

/// One `Shard` for each thread, on its own cache lines, so that its locks and atomics are uncontended. Other threads
/// may visit all shards. Threads beyond the first 256 share them.
template <class Shard>
class ThreadShards {
 public:
  struct alignas(128) PaddedShard : Shard {};

  /// There must be only one instance for each `Shard`.
  Shard& get_local() {
    static thread_local Shard* local_shard = nullptr;
    if (local_shard == nullptr) [[unlikely]]
      local_shard = &shards_[thread_count_++ % shards_.size()];
    return *local_shard;
  }
  std::span<PaddedShard> get_all() { return std::span(shards_).first(std::min(thread_count_.load(), shards_.size())); }

 private:
  std::array<PaddedShard, 256> shards_;
  std::atomic<std::size_t> thread_count_ = 0;
};

}  // namespace rekindle::detail
