#pragma once

#include <deque>
#include <rekindle/shared.hpp>

namespace rekindle::detail {

/// The left fold of a sequence of accumulator updates, some of which may still be replaced. Final updates at the front
/// are merged and freed. That does not regroup the fold, so its bits do not depend on when an update becomes final.
class UpdateLog {
 public:
  struct Entry {
    std::string bytes;
    bool is_final = false;
  };

  explicit UpdateLog(std::unique_ptr<RunningTotal> start) : merged_(std::move(start)) {}

  void append(std::shared_ptr<Entry> entry);
  /// Appends all that `other` holds.
  void append(UpdateLog other);
  /// Call after changing the bytes of an entry.
  void invalidate_total() { total_.reset(); }
  /// Moves the entries that are not final to the end if many final ones wait behind them.
  void limit_backlog();
  /// Valid until the next call. Throws what the merge function has thrown.
  const RunningTotal& get_total();

 private:
  void merge_final_prefix();

  std::unique_ptr<RunningTotal> merged_;
  std::exception_ptr merge_error_;
  std::deque<std::shared_ptr<Entry>> entries_;
  /// If not null: `merged_` with the first `total_entry_count_` of `entries_`.
  std::unique_ptr<RunningTotal> total_;
  std::size_t total_entry_count_ = 0;
  std::size_t entry_count_after_reordering_ = 0;
};

}  // namespace rekindle::detail
