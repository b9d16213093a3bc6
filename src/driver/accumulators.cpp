#include "driver/accumulators.hpp"

#include <algorithm>

namespace rekindle::detail {

std::uint64_t get_thread_number() {
  static std::atomic<std::uint64_t> last_number = 0;
  thread_local const std::uint64_t number = ++last_number;
  return number;
}

AccumulatorId Accumulators::add(std::weak_ptr<const void> owner, std::unique_ptr<RunningTotal> initial) {
  // Shared by all runs, so that an accumulator of another run is never mistaken for one of this run.
  static std::atomic<AccumulatorId> last_id = 0;
  if (std::has_single_bit(states_.size()))
    std::erase_if(states_, [](const auto& entry) { return entry.second.owner.expired(); });
  const std::uint64_t thread = get_thread_number();
  const Origin origin{thread, current_loop, current_loop == 0 ? ++created_by_thread_[thread] : 0};
  const AccumulatorId id = ++last_id;
  State& state = states_.emplace(id, State{std::move(owner), origin, initial->make_empty()}).first->second;
  state.logs.emplace(0, std::move(initial));
  return id;
}

Accumulators::State& Accumulators::get_state(AccumulatorId id) {
  const auto found = states_.find(id);
  if (found == states_.end()) throw Error("this accumulator belongs to a run that has ended");
  return found->second;
}

std::unique_ptr<RunningTotal> Accumulators::get_total(AccumulatorId id) {
  State& state = get_state(id);
  std::unique_ptr<RunningTotal> total = state.empty_total->clone();
  for (auto& [loop, log] : state.logs) total->merge(log.get_total());
  return total;
}

std::vector<std::pair<AccumulatorId, Accumulators::Origin>> Accumulators::list() const {
  std::vector<std::pair<AccumulatorId, Origin>> accumulators;
  for (const auto& [id, state] : states_) {
    if (!state.owner.expired()) accumulators.emplace_back(id, state.origin);
  }
  return accumulators;
}

void Accumulators::buffer(AccumulatorUpdate update, LoopId loop) { buffered_.emplace_back(std::move(update), loop); }

void Accumulators::end_job() {
  if (buffered_.empty()) return;
  auto updates = std::exchange(buffered_, {});
  // The evaluation that got furthest comes first, so that the others change nothing.
  std::ranges::sort(updates, {}, [](const auto& entry) {
    const AccumulatorUpdate& update = entry.first;
    return std::tuple(update.accumulator, update.node_id, update.partition, !update.is_complete, ~update.additions);
  });
  AccumulatorId previous_id = 0;
  for (const auto& [update, loop] : updates) {
    const auto state = states_.find(update.accumulator);
    if (state == states_.end()) continue;
    if (std::exchange(previous_id, update.accumulator) != update.accumulator) {
      for (auto& [log_loop, log] : state->second.logs) log.limit_backlog();
    }
    count_and_notify(update, loop);
  }
}

void Accumulators::count_and_notify(const AccumulatorUpdate& update, LoopId loop) {
  if (count(update, loop) && !is_open(loop) && on_counted) on_counted(update);
}

bool Accumulators::count(const AccumulatorUpdate& update, LoopId loop) {
  State& state = get_state(update.accumulator);
  const auto append = [&](bool is_final) {
    auto log = state.logs.find(is_open(loop) ? loop : 0);
    if (log == state.logs.end()) log = state.logs.emplace(loop, state.empty_total->clone()).first;
    const auto entry = std::make_shared<UpdateLog::Entry>(update.bytes, is_final);
    log->second.append(entry);
    return entry;
  };
  if (update.node_id == 0) {
    append(true);
    return true;
  }

  constexpr std::int64_t entry_overhead_bytes = 256;
  const auto [found, is_new] = counted_[update.node_id].try_emplace(update.accumulator);
  if (is_new) count_retained_(update.node_id, entry_overhead_bytes);
  Counted& counted = found->second;
  if (counted.is_complete.size() <= update.partition) counted.is_complete.resize(update.partition + 1);
  if (counted.is_complete[update.partition]) return false;
  counted.is_complete[update.partition] = update.is_complete;
  const auto partial = counted.partials.find(update.partition);
  if (partial == counted.partials.end()) {
    auto entry = append(update.is_complete);
    if (update.is_complete) return true;
    counted.partials[update.partition] = {update.additions, std::move(entry)};
    count_retained_(update.node_id, entry_overhead_bytes + std::ssize(update.bytes));
    return true;
  }

  const bool is_further = update.additions > partial->second.additions;
  if (is_further) {
    partial->second.additions = update.additions;
    count_retained_(update.node_id, std::ssize(update.bytes) - std::ssize(partial->second.entry->bytes));
    partial->second.entry->bytes = update.bytes;
    for (auto& [log_loop, log] : state.logs) log.invalidate_total();
  }
  if (update.is_complete) {
    partial->second.entry->is_final = true;
    count_retained_(update.node_id, -entry_overhead_bytes - std::ssize(partial->second.entry->bytes));
    counted.partials.erase(partial);
  }
  return is_further;
}

void Accumulators::forget(NodeId node) {
  const auto by_accumulator = counted_.extract(node);
  if (!by_accumulator) return;
  for (const auto& [id, counted] : by_accumulator.mapped()) {
    for (const auto& [partition, partial] : counted.partials) partial.entry->is_final = true;
  }
}

void Accumulators::close_loop(LoopId loop) {
  open_loops_.erase(loop);
  for (auto& [id, state] : states_) {
    if (auto log = state.logs.extract(loop)) state.logs.at(0).append(std::move(log.mapped()));
  }
}

std::map<AccumulatorId, std::string> Accumulators::get_subtotals(LoopId loop) {
  std::map<AccumulatorId, std::string> subtotals;
  for (auto& [id, state] : states_) {
    const auto log = state.logs.find(loop);
    if (log == state.logs.end() || state.owner.expired() || state.origin.loop == loop) continue;
    if (auto bytes = log->second.get_total().encode()) subtotals[id] = std::move(*bytes);
  }
  return subtotals;
}

std::vector<AccumulatorId> Accumulators::list_with_subtotal(LoopId loop) const {
  std::vector<AccumulatorId> ids;
  for (const auto& [id, state] : states_) {
    if (state.logs.contains(loop)) ids.push_back(id);
  }
  return ids;
}

}  // namespace rekindle::detail
