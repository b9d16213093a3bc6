#include "driver/update_log.hpp"

#include <algorithm>

namespace rekindle::detail {

void UpdateLog::append(std::shared_ptr<Entry> entry) {
  entries_.push_back(std::move(entry));
  merge_final_prefix();
}

void UpdateLog::append(UpdateLog other) {
  other.merge_final_prefix();
  if (!merge_error_) merge_error_ = other.merge_error_;
  if (auto bytes = other.merged_->encode()) append(std::make_shared<Entry>(std::move(*bytes), true));
  entries_.append_range(other.entries_);
}

void UpdateLog::merge_final_prefix() {
  for (; !entries_.empty() && entries_.front()->is_final; entries_.pop_front()) {
    try {
      merged_->merge(entries_.front()->bytes);
    } catch (...) {
      if (!merge_error_) merge_error_ = std::current_exception();
    }
    if (total_entry_count_ == 0) {
      total_.reset();
    } else {
      --total_entry_count_;
    }
  }
}

void UpdateLog::limit_backlog() {
  constexpr std::size_t max_backlog = 4096;
  merge_final_prefix();
  if (entries_.size() <= max_backlog + 2 * entry_count_after_reordering_) return;
  std::ranges::stable_partition(entries_, &Entry::is_final);
  total_.reset();
  merge_final_prefix();
  entry_count_after_reordering_ = entries_.size();
}

const RunningTotal& UpdateLog::get_total() {
  merge_final_prefix();
  if (merge_error_) std::rethrow_exception(merge_error_);
  if (entries_.empty()) return *merged_;
  // Held locally, so that a merge which throws leaves no partly merged total.
  std::unique_ptr<RunningTotal> total = std::move(total_);
  if (!total) {
    total = merged_->clone();
    total_entry_count_ = 0;
  }
  for (; total_entry_count_ < entries_.size(); ++total_entry_count_) total->merge(entries_[total_entry_count_]->bytes);
  total_ = std::move(total);
  return *total_;
}

}  // namespace rekindle::detail
