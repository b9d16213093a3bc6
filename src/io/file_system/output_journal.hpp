#pragma once

#include <string>

/// Lets a restarted job replace or reuse its earlier attempts' output. There are two journals, and either may be
/// absent. `rekindle-run` names one in REKINDLE_OUTPUT_JOURNAL, which lasts for all of its attempts. The durable one is
/// stored with the checkpoints. It never permits a removal, because a later command may be another job. For the driver
/// only.
namespace rekindle::detail::output_journal {

/// An empty `path` disables the durable journal.
void set_durable_path(std::string path);

/// Call before creating a temporary file or directory. `rekindle-run` removes it if this attempt does not.
void record_staging_path(const std::string& path);

/// Call before checking that `target` does not exist. Returns true if it is unchanged output in the durable journal,
/// which is kept until `begin_publishing`. Otherwise removes it if it is unchanged output of an earlier attempt.
bool reclaim_target(const std::string& target);

/// Call when `staging_path` is complete. Returns false if `target` is earlier output with the same bytes, so that
/// nothing is left to do, and true if the caller must rename `staging_path` to it. Throws `InputError` if it is earlier
/// output with other bytes that must be kept.
bool begin_publishing(const std::string& staging_path, const std::string& target, bool overwrite);

}  // namespace rekindle::detail::output_journal
