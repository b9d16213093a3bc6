#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "checkpoint/checkpoint_file.hpp"
#include "checkpoint/manifest.hpp"

namespace rekindle::checkpoint {

/// The checkpoints of one loop, in a dedicated directory. It retains the newest two. Only the driver uses it.
class Store {
 public:
  /// Creates the directory and locks it. Throws `InputError` if that fails or another job is using it.
  Store(const std::filesystem::path& directory, Identity identity, double lock_timeout_seconds = 30);

  /// The newest checkpoint for which neither reading nor `verify` throws `CorruptCheckpoint`. Skipped checkpoints are
  /// reported to `report_corruption`. Nothing is removed before the next commit. Throws `InputError` if the
  /// checkpoint has another identity, or if `verify` throws `Mismatch` or `Unresumable`.
  std::optional<Manifest> resume(const std::function<void(const Manifest&)>& verify,
                                 const std::function<void(const std::string&)>& report_corruption);

  /// Lets the next commit remove the checkpoints that `resume` has found.
  void discard_resumed_checkpoints() { retained_.clear(); }
  /// Runs `action`, and turns a `Mismatch` or an `Unresumable` into an `InputError` that names this directory.
  void translate_rejection(const std::function<void()>& action) const;

  /// Records, until the next commit, that the job has ended with status 0.
  static void mark_job_completed(const std::filesystem::path& directory);
  bool is_job_completed() const;

  /// An empty directory for an RDD. It is retained while a checkpoint or a caller owns the pointer.
  std::shared_ptr<Dataset> create_dataset();

  /// Makes this the newest checkpoint, under the store's identity, and removes the files that are then unused.
  void commit(Manifest manifest);

  /// Removes the files that neither a retained checkpoint nor the owner of a dataset references.
  void remove_unused_files();
  bool contains(const Dataset& dataset) const { return dataset.directory.parent_path() == directory_; }
  const std::filesystem::path& get_directory() const { return directory_; }
  const Identity& get_identity() const { return identity_; }

 private:
  std::filesystem::path make_manifest_path(std::uint64_t iteration) const;
  void check_identity(const Manifest& manifest) const;

  std::filesystem::path directory_;
  Identity identity_;
  std::unique_ptr<std::FILE, FileCloser> lock_file_;
  std::deque<Manifest> retained_;  ///< oldest first
  std::vector<std::weak_ptr<const Dataset>> datasets_;
};

/// Whether the newest checkpoint of any store in `checkpoint_directory` has the legacy partition counts, and an
/// identity that includes `properties`.
bool has_legacy_checkpoint(const std::filesystem::path& checkpoint_directory, const Identity& properties);

/// Creates an empty file, and its directory.
void create_marker(const std::filesystem::path& path);

}  // namespace rekindle::checkpoint
