#pragma once

#include "checkpoint/bound_values.hpp"
#include "checkpoint/loop_state.hpp"

namespace rekindle::detail {

/// The checkpointing state of a loop. Use it under a `DriverLock`, on the loop's thread.
class Loop::Durable final : checkpoint::LoopListener {
 public:
  Durable(checkpoint::Session& session, std::string name, checkpoint::LoopState state,
          const std::filesystem::path& directory, CallSite site);
  Durable(const Durable&) = delete;
  ~Durable() override;

  /// Loads the newest checkpoint, if there is one.
  Progress resume();
  /// Saves the state if a checkpoint is due. Ends the program after a stop request.
  void end_iteration(Progress progress);

 private:
  /// The manifest's `details`.
  struct Details {
    checkpoint::EnvironmentRecord environment;
    std::uint64_t initial_lineage = 0;
    std::vector<checkpoint::OuterNode> outer_nodes;
    std::vector<checkpoint::BoundValue> bound_values;
    std::vector<checkpoint::SavedUpdate> outer_updates;
    std::vector<checkpoint::SavedUpdate> subtotals;
    std::vector<Fingerprint> dataset_fingerprints;
    /// Why the checkpoint cannot reproduce the result of an uninterrupted run; empty if it can.
    std::string unresumable_reason;
  };

  void on_node(const NodeSpec& spec, const RddNode& node) override;
  void on_outer_update(const AccumulatorUpdate& update) override;
  void on_foreign_update(AccumulatorId id) override;
  void on_unsaved_effect(const std::string& reason) override;

  void verify(const checkpoint::Manifest& manifest);
  void load(const checkpoint::Manifest& manifest);
  void save(Progress progress);
  void begin_iteration();
  std::string describe_checkpoint(std::uint64_t iteration) const;

  checkpoint::Session& session_;
  Nodes& nodes_;
  const LoopId id_ = current_loop;
  std::string name_;
  CallSite site_;
  checkpoint::LoopState state_;
  checkpoint::Store store_;
  checkpoint::AccumulatorKeys accumulator_keys_;

  /// False while saving or loading, which create nodes that do not belong to the body.
  bool is_in_body_ = false;
  double last_save_seconds_ = 0;
  Details details_;
  bool is_same_build_ = false;
  /// Rethrown at the end of the iteration, in case the body has caught it.
  std::exception_ptr rejection_;
  checkpoint::BoundValues bound_values_;
  std::map<NodeId, checkpoint::OuterNode> outer_nodes_;
  /// Nodes with a larger id were created after the loop began.
  NodeId last_outer_node_id_ = 0;
};

}  // namespace rekindle::detail
