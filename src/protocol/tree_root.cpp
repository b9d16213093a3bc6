#include "protocol/tree_root.hpp"

namespace rekindle::detail {
namespace {

template <class... Alternatives>
bool holds_any_of(const Command& command) {
  return (std::holds_alternative<Alternatives>(command) || ...);
}

RangeSet get_receivers(const Envelope& envelope) {
  RangeSet receivers;
  for (const Envelope::Section& section : envelope.sections) receivers.insert(section.positions);
  return receivers;
}

}  // namespace

TreeRoot::TreeRoot(std::shared_ptr<const RankTree> tree, SendMessage send)
    : tree_(std::move(tree)), send_(std::move(send)), acknowledged_(tree_->size()) {
  state_.batch_counts.resize(tree_->size());
  for_each_live_child(*tree_, RankTree::root, {}, [&](RankTree::Position child, PartitionRange) {
    child_positions_.insert(make_unit_range(child));
  });
}

void TreeRoot::convert_to_positions(Multicast& multicast) const {
  const auto get_position = [&](PartitionId worker) { return tree_->get_position(static_cast<WorkerId>(worker)); };
  for (Assignment& assignment : multicast.assignments)
    assignment.worker = static_cast<WorkerId>(tree_->get_position(assignment.worker));
  if (tree_->is_in_rank_order()) {
    RangeSet positions;
    for (const PartitionRange workers : multicast.workers)
      positions.insert({get_position(workers.begin), get_position(workers.end - 1) + 1});
    multicast.workers = std::move(positions);
    return;
  }
  std::vector<PartitionRange> positions;
  multicast.workers.for_each_element(
      [&](PartitionId worker) { positions.push_back(make_unit_range(get_position(worker))); });
  multicast.workers = make_range_set(std::move(positions));
  std::ranges::stable_sort(multicast.assignments, {}, &Assignment::worker);
}

void TreeRoot::add(Multicast multicast, Message encoded) {
  using namespace command;
  if (multicast.workers.empty()) return;
  convert_to_positions(multicast);
  has_urgent_command_ |= holds_any_of<Halt, Stop>(multicast.command);
  has_unrelayable_command_ |= holds_any_of<Halt, Shrink, Stop>(multicast.command);
  queued_.commands.push_back(encoded.empty() ? encode_command(multicast.command) : std::move(encoded));
  queued_.envelope.sections.push_back({MessageReader(queued_.commands.back()), std::move(multicast.workers),
                                       std::move(multicast.assignments),
                                       holds_any_of<Run, Fetch, Exchange>(multicast.command)});
}

void TreeRoot::discard_acknowledged() {
  for (OwnedEnvelope& retained : retained_) {
    retained.unacknowledged.erase(state_.lost_positions);
    PartitionId first_pending = tree_->size();
    for (const PartitionRange range : retained.unacknowledged) {
      PartitionId position = range.begin;
      while (position < range.end && acknowledged_[position] >= retained.envelope.sequence_number) ++position;
      if (position == range.end) continue;
      first_pending = position;
      break;
    }
    retained.unacknowledged.erase({0, first_pending});
  }
  retained_.remove_if([](const OwnedEnvelope& retained) { return retained.unacknowledged.empty(); });
}

void TreeRoot::flush() {
  if (queued_.envelope.sections.empty()) return;
  discard_acknowledged();
  // No envelope may overtake an earlier one, so the route changes only after a repetition or an acknowledgement.
  const bool is_direct =
      std::exchange(has_unrelayable_command_, false) ||
      std::ranges::any_of(retained_, [](const auto& retained) { return retained.envelope.is_direct; });
  const PartitionRange all_positions{1, tree_->size()};
  for (OwnedEnvelope& retained : retained_) {
    if (is_direct && !std::exchange(retained.envelope.is_direct, true))
      send_envelope(retained.envelope, retained.unacknowledged.get_bounds(), false);
  }
  queued_.envelope.sequence_number = ++last_sequence_number_;
  queued_.envelope.is_direct = is_direct;
  send_envelope(queued_.envelope, all_positions, std::exchange(has_urgent_command_, false));

  queued_.unacknowledged = get_receivers(queued_.envelope);
  queued_.unacknowledged.erase(child_positions_);
  if (!queued_.unacknowledged.empty()) retained_.push_back(std::exchange(queued_, {}));
  queued_.envelope.sections.clear();
  queued_.commands.clear();
}

void TreeRoot::send_envelope(const Envelope& envelope, PartitionRange positions, bool is_urgent) {
  const auto send_part = [&](RankTree::Position receiver, PartitionRange subtree) {
    Message message = encode_envelope(envelope, state_, intersect(subtree, positions));
    if (!message.empty()) send_(tree_->get_rank(receiver), std::move(message), is_urgent);
  };
  if (!envelope.is_direct) return for_each_live_child(*tree_, RankTree::root, state_.lost_positions, send_part);
  RangeSet receivers = get_receivers(envelope);
  receivers.erase(state_.lost_positions);
  receivers.for_each_element([&](RankTree::Position receiver) { send_part(receiver, make_unit_range(receiver)); });
}

bool TreeRoot::accept_batch(const BatchHeader& header) {
  acknowledged_[header.position] = std::max(acknowledged_[header.position], header.sequence_number);
  // After a gap, the worker repeats this batch along with the missing ones.
  std::uint32_t& batch_count = state_.batch_counts[header.position];
  if (header.batch_index != batch_count) return false;
  ++batch_count;
  return true;
}

void TreeRoot::on_worker_lost(WorkerId worker) {
  const RankTree::Position position = tree_->get_position(worker);
  state_.lost_positions.insert(make_unit_range(position));
  const PartitionRange descendants{position + 1, tree_->get_subtree_end(position)};
  if (descendants.empty()) return;
  discard_acknowledged();
  for (const OwnedEnvelope& retained : retained_) {
    if (!retained.envelope.is_direct) send_envelope(retained.envelope, descendants, false);
  }
  // The descendants repeat their replies when they learn of the loss, so each needs an envelope.
  queued_.commands.push_back({SharedBytes::from("")});
  queued_.envelope.sections.push_back({MessageReader(queued_.commands.back()), descendants});
  flush();
}

}  // namespace rekindle::detail
