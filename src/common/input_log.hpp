#pragma once

#include <atomic>
#include <rekindle/input_file.hpp>

/// Notifies checkpoints of the files that a run reads, so that they are never resumed with other input.
namespace rekindle::detail {

/// Its functions may be called on any thread.
struct InputListener {
  virtual ~InputListener() = default;
  virtual void on_listing(const std::string& pattern, const std::vector<InputFile>& files) = 0;
  /// A file that an input refers to: through an HDF5 external link, as a virtual source or as external raw storage.
  virtual void on_linked_file(const InputFile& file) = 0;
  /// What lies at this absolute path is about to be replaced by the run's own output.
  virtual void on_output(const std::string& path) = 0;
  /// A loop's body writes to an unfinished output that was opened outside the loop, which no checkpoint holds.
  virtual void on_unsaved_write(const std::string& path) = 0;
};

/// Null unless the run keeps checkpoints.
inline std::atomic<InputListener*> input_listener = nullptr;

}  // namespace rekindle::detail
