#pragma once

#include <rekindle/context.hpp>
#include <set>

#include "checkpoint/accumulator_keys.hpp"
#include "checkpoint/environment.hpp"
#include "checkpoint/store.hpp"
#include "common/input_log.hpp"
#include "driver/driver.hpp"

namespace rekindle::checkpoint {

/// Installs a handler, so that SIGUSR1 requests a checkpoint and an exit instead of terminating the process.
void listen_for_stop_request();
/// Returns whether a SIGUSR1 is pending, and clears it.
bool take_stop_request();

/// Receives the events of the body of a loop with checkpoints.
class LoopListener {
 public:
  virtual ~LoopListener() = default;
  virtual void on_node(const detail::NodeSpec& spec, const detail::RddNode& node) = 0;
  /// The loop's thread has evaluated a node from outside the loop, which added to an accumulator.
  virtual void on_outer_update(const detail::AccumulatorUpdate& update) = 0;
  /// A thread that is in no loop has added to an accumulator, and the body may have started that thread.
  virtual void on_foreign_update(detail::AccumulatorId id) = 0;
  /// The body had a side effect that a resumed run would omit. `reason` completes "cannot be resumed, because".
  virtual void on_unsaved_effect(const std::string& reason) = 0;

  /// Whether the loop has saved its state since SIGUSR1 was received.
  bool is_saved_for_stop = false;
};

class RddCheckpoints;

/// The state shared by all checkpoints of one run. The driver has one while its function runs; use it under a
/// `DriverLock`.
class Session final : detail::InputListener {
 public:
  Session(detail::Driver& driver, const Context& context);
  Session(const Session&) = delete;
  ~Session() override;

  const detail::DriverPtr& get_driver() const { return driver_; }
  detail::Nodes& get_nodes() const { return nodes_; }
  const Options& get_options() const { return context_.options(); }
  /// Whether the program has declared a checkpoint version.
  bool allows_other_build() const { return !context_.checkpoint_version().empty(); }
  std::uint64_t get_main_thread() const { return main_thread_; }
  bool is_main_thread() const { return detail::get_thread_number() == main_thread_; }
  detail::NodeId get_last_node_id() const { return last_node_id_; }

  /// The program and its arguments; on the main thread, also the input that this thread has listed outside loops.
  Identity get_identity() const;
  /// Call for each checkpoint that is saved.
  EnvironmentRecord record_environment();
  /// Throws `Mismatch`. Returns whether `saved` was made by this build.
  bool verify_environment(const EnvironmentRecord& saved);

  /// The directory of a loop, which is the same in every run. Returns `std::nullopt` if loops on several threads have
  /// this `name` and `initial_digest`, because a restart could not distinguish them.
  std::optional<std::filesystem::path> claim_loop_directory(const std::string& name, std::uint64_t initial_digest);
  void on_loop_started(const std::filesystem::path& directory, bool is_resumed);
  /// Call for every outermost loop, before its subtotals are merged.
  void on_loop_ended(detail::LoopId id);
  void add_loop(detail::LoopId id, LoopListener& listener) { loops_[id] = &listener; }
  void remove_loop(detail::LoopId id) { loops_.erase(id); }
  /// Call when the driver function has returned with status 0.
  void mark_job_completed() const;

  /// Returns whether SIGUSR1 has been received.
  bool poll_stop_request();
  /// Once every running loop has saved its state, ends the program with the exit status that requests a requeue.
  void stop_if_all_saved(const std::string& description) const;

  /// The newest valid checkpoint in `store`. Logs a warning for each corrupt one. `verify` may reject it.
  std::optional<Manifest> resume(Store& store, CallSite site, const std::function<void(const Manifest&)>& verify) const;
  /// Retains the dataset's files for as long as the node's lineage may be replayed.
  void retain_dataset(detail::NodeId node, std::shared_ptr<const Dataset> dataset);
  /// Null unless the node is read from a checkpoint.
  std::shared_ptr<const Dataset> find_dataset(detail::NodeId node);
  void release_unused_datasets();

  RddCheckpoints& get_rdd_checkpoints() { return *rdd_checkpoints_; }

 private:
  void on_listing(const std::string& pattern, const std::vector<InputFile>& files) override;
  void on_linked_file(const InputFile& file) override;
  void on_output(const std::string& path) override;
  void on_unsaved_write(const std::string& path) override;
  void on_node(const detail::NodeSpec& spec, const detail::RddNode& node, detail::DriverNode& driver_node);
  void on_update(const detail::AccumulatorUpdate& update);

  const Context& context_;
  const detail::DriverPtr driver_;
  detail::Nodes& nodes_;
  const std::uint64_t main_thread_ = detail::get_thread_number();
  std::optional<Environment> environment_;
  bool is_simd_level_saved_ = false;

  Identity input_files_;
  std::set<std::filesystem::path> outputs_;
  std::uint64_t driver_data_digest_ = 0;
  std::set<std::int64_t> output_times_;
  detail::NodeId last_node_id_ = 0;
  std::map<std::string, std::uint64_t, std::less<>> node_counts_by_name_;

  /// By thread and loop name. Except on the main thread, the name includes the digest of the initial state.
  std::map<std::pair<std::uint64_t, std::string>, int> loop_counts_;
  /// The directory of the first loop with each name, initial state and ordinal.
  std::map<std::string, std::filesystem::path> loop_directories_;
  std::map<std::filesystem::path, bool> is_resumed_by_directory_;
  std::map<detail::LoopId, LoopListener*> loops_;
  detail::LoopId main_loop_ = 0;  ///< the latest on the main thread
  bool has_loops_on_threads_ = false;
  bool is_stopping_ = false;

  std::map<detail::NodeId, std::shared_ptr<const Dataset>> datasets_by_node_;
  std::unique_ptr<RddCheckpoints> rdd_checkpoints_;
};

}  // namespace rekindle::checkpoint
