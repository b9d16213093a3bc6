#pragma once

#include "checkpoint/fingerprints.hpp"

namespace rekindle::checkpoint {

/// An accumulator update from work that a resumed run skips.
struct SavedUpdate {
  /// `accumulator` is the key, not the id. `node` is 0 for a subtotal; any other value only marks a node's update.
  detail::AccumulatorUpdate update;
  detail::Fingerprint node;
};

/// Assigns keys that are equal in every run of the job to the accumulators that exist on construction. Only those that
/// the main thread or the calling thread created outside loops have a key.
class AccumulatorKeys {
 public:
  AccumulatorKeys(detail::Nodes& nodes, std::uint64_t main_thread);

  /// Returns `std::nullopt` if the accumulator has no key.
  std::optional<SavedUpdate> make_saved_update(const detail::AccumulatorUpdate& update) const;
  bool contains(detail::AccumulatorId id) const { return keys_.contains(id); }
  /// Applies the updates of node 0 to the subtotals of `loop`. Attributes the others to their nodes, so that
  /// recomputing those nodes adds nothing. Throws `Mismatch` if an accumulator or a node is missing.
  void restore_updates(const std::vector<SavedUpdate>& updates, detail::LoopId loop, bool is_same_build) const;
  /// Throws `Unresumable` if any accumulator exists, because format version 1 stores no totals.
  void require_no_accumulators() const;

 private:
  detail::Nodes& nodes_;
  std::map<detail::AccumulatorId, std::uint64_t> keys_;
};

}  // namespace rekindle::checkpoint
