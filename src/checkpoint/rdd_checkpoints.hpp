#pragma once

#include "checkpoint/session.hpp"

namespace rekindle::checkpoint {

/// Implements `Rdd::checkpoint`. Use it under a `DriverLock`.
class RddCheckpoints {
 public:
  explicit RddCheckpoints(Session& session) : session_(session) {}

  void checkpoint_rdd(const detail::NodePtr& node, const detail::RecordFormat& format, CallSite site);
  /// Call for each accumulator update on the main thread outside loops.
  void on_update(const detail::AccumulatorUpdate& update);

 private:
  /// Identifies one call: its ordinal in the run, and a digest of the job's identity at that time.
  using Call = std::pair<std::uint64_t, std::uint64_t>;
  /// The manifest's `details`.
  struct Details {
    EnvironmentRecord environment;
    /// For each dataset, the `Fingerprint::lineage` of its RDD.
    std::vector<std::uint64_t> lineages;
    /// The updates that computing the RDDs has caused, by call number, in ascending order.
    std::vector<std::pair<std::uint64_t, SavedUpdate>> updates;
    std::string unresumable_reason;
  };
  struct ResumableCall {
    std::shared_ptr<const Dataset> dataset;
    std::optional<std::uint64_t> lineage;
  };

  void open_store(CallSite site);
  void resume_call(const Call& call, const detail::NodePtr& node, const detail::RecordFormat& format);
  void write_dataset(Store& store, const detail::NodePtr& node, const detail::RecordFormat& format, CallSite site);
  void read_from_dataset(std::shared_ptr<const Dataset> dataset, const detail::NodePtr& node,
                         const detail::RecordFormat& format);
  void commit_manifest();

  Session& session_;
  std::optional<Store> temporary_store_;  ///< for RDDs that a restart cannot identify
  std::optional<Store> store_;
  std::uint64_t call_count_ = 0;
  std::uint64_t call_count_before_restart_ = 0;
  std::uint64_t resumed_version_ = format_version;
  bool is_same_build_ = false;
  Details details_;
  std::map<Call, ResumableCall> resumable_;
  std::map<Call, detail::NodeId> saved_;
  /// Not null while a call computes its RDD.
  const AccumulatorKeys* recording_keys_ = nullptr;
};

}  // namespace rekindle::checkpoint
