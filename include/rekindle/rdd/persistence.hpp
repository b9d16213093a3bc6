#pragma once

#include <rekindle/detail/operators/checkpoint.hpp>

namespace rekindle {
namespace detail {

void discard_shuffles(const NodePtr& node);

}  // namespace detail

namespace rdd {

/// Caching and checkpointing. Each operation applies to all handles to the RDD, and those that return an `Rdd` return
/// the same one.
template <class T>
class Persistence {
 public:
  /// Stores partitions at `level` once they have been computed. Throws `Error` if the RDD is persisted at another
  /// level.
  Rdd<T> persist(this const Rdd<T>& self, StorageLevel level = StorageLevel::memory) {
    detail::set_storage_level(self.node(), level);
    return self;
  }
  /// Equivalent to `persist(StorageLevel::memory)`.
  Rdd<T> cache(this const Rdd<T>& self) { return self.persist(); }
  /// Frees the stored partitions. A later job that needs them recomputes them.
  Rdd<T> unpersist(this const Rdd<T>& self) { return self.persist(StorageLevel::none); }
  /// Returns the level that `persist` set, or `StorageLevel::none`.
  StorageLevel get_storage_level(this const Rdd<T>& self) { return detail::get_node_info(self.node()).level; }

  /// Stores each partition on two workers, which frees the storage of its ancestors. An existing storage level is kept.
  Rdd<T> local_checkpoint(this const Rdd<T>& self) {
    return self.get_storage_level() == StorageLevel::none ? self.persist(StorageLevel::replicated) : self;
  }
  /// Frees the shuffles in the lineage; a later job that needs one runs it again. Persist and compute the RDD first.
  void clean_shuffle_dependencies(this const Rdd<T>& self) { detail::discard_shuffles(self.node()); }

  /// Computes the RDD now, saves it in `--checkpoint-dir` and truncates its lineage.
  Rdd<T> checkpoint(this const Rdd<T>& self, CallSite site = {}) {
    detail::checkpoint_node(self.node(), detail::make_record_format<T>(), site);
    return self;
  }
  /// Whether `checkpoint` has saved this RDD.
  bool is_checkpointed(this const Rdd<T>& self) { return self.get_checkpoint_file().has_value(); }
  /// Returns the directory in which `checkpoint` saved this RDD, if it did.
  std::optional<std::string> get_checkpoint_file(this const Rdd<T>& self) {
    return detail::get_checkpoint_directory(self.node());
  }
};

}  // namespace rdd
}  // namespace rekindle
