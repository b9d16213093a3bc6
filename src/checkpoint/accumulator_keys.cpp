#include "checkpoint/accumulator_keys.hpp"

#include "checkpoint/manifest.hpp"

namespace rekindle::checkpoint {

using namespace detail;

AccumulatorKeys::AccumulatorKeys(Nodes& nodes, std::uint64_t main_thread) : nodes_(nodes) {
  // A thread of a pool may have run other tasks before, so only those of its accumulators that still exist are counted.
  std::uint64_t next_thread_key = std::uint64_t{1} << 63;
  for (const auto& [id, origin] : nodes.accumulators().list()) {
    if (origin.loop != 0) continue;
    if (origin.thread == main_thread) {
      keys_[id] = origin.ordinal;
    } else if (origin.thread == get_thread_number()) {
      keys_[id] = next_thread_key++;
    }
  }
}

std::optional<SavedUpdate> AccumulatorKeys::make_saved_update(const AccumulatorUpdate& update) const {
  const auto key = keys_.find(update.accumulator);
  if (key == keys_.end()) return std::nullopt;
  SavedUpdate saved{update, nodes_.contains(update.node_id) ? nodes_.at(update.node_id).fingerprint : Fingerprint{}};
  saved.update.accumulator = key->second;
  return saved;
}

void AccumulatorKeys::restore_updates(const std::vector<SavedUpdate>& updates, LoopId loop, bool is_same_build) const {
  if (updates.empty()) return;
  const NodeFinder finder(nodes_, is_same_build);
  std::map<std::uint64_t, AccumulatorId> ids;
  for (const auto& [id, key] : keys_) ids[key] = id;
  for (const SavedUpdate& saved : updates) {
    AccumulatorUpdate update = saved.update;
    const auto id = ids.find(update.accumulator);
    if (id == ids.end())
      throw Mismatch{"an accumulator that is stored in the checkpoint", "present", "not created yet"};
    update.accumulator = id->second;
    if (update.node_id != 0) update.node_id = finder.find(saved.node);
    if (saved.update.node_id != 0 && update.node_id == 0)
      throw Mismatch{"an operation that has added to an accumulator has other input, arguments or lineage"};
    nodes_.accumulators().count(update, update.node_id == 0 ? loop : 0);
  }
}

void AccumulatorKeys::require_no_accumulators() const {
  if (nodes_.accumulators().list().empty()) return;
  throw Unresumable{"the program has accumulators, whose totals format version 1 does not store"};
}

}  // namespace rekindle::checkpoint
