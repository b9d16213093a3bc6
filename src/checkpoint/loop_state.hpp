#pragma once

#include <rekindle/detail/execution/checkpoint.hpp>

#include "checkpoint/session.hpp"

namespace rekindle::checkpoint {

/// Saves a loop's state, with its RDDs and their partitioners, to a manifest, and loads it from one.
class LoopState {
 public:
  /// `archive_state` passes the program's state, which must still be the initial state, to an archive.
  LoopState(Session& session, std::string name, const char* state_type, CallSite site,
            std::function<void(detail::StateArchive&)> archive_state);

  /// The digest of the initial state's type and values, and the partition counts of its RDDs.
  std::uint64_t get_initial_digest() const { return initial_digest_; }
  /// The digest of the lineage of the initial state's RDDs.
  std::uint64_t get_initial_lineage() const { return initial_lineage_; }

  /// Writes the RDDs that `store` lacks and fills in the manifest's values and datasets. Returns each dataset's node.
  std::vector<detail::NodeId> save(Store& store, Manifest& manifest);
  /// Replaces the program's state. Returns each dataset's node.
  std::vector<detail::NodeId> load(const Manifest& manifest);

 private:
  struct Layout;

  std::shared_ptr<const Dataset> save_rdd(Store& store, const detail::NodePtr& node,
                                          const detail::RecordFormat& format);
  Layout get_layout(const detail::NodePtr& node) const;
  detail::Partitioning restore_partitioning(const Layout& layout,
                                            std::map<std::string, detail::Partitioning>& restored) const;

  Session& session_;
  std::string name_;
  CallSite site_;
  std::function<void(detail::StateArchive&)> archive_state_;
  std::vector<detail::Partitioning> initial_partitionings_;
  std::uint64_t initial_digest_ = 0;
  std::uint64_t initial_lineage_ = 0;
};

}  // namespace rekindle::checkpoint
