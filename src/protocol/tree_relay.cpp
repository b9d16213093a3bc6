#include "protocol/tree_relay.hpp"

namespace rekindle::detail {
namespace {

/// While a subtree is busy, its replies wait for this long. The longer delay bounds the driver's message rate.
constexpr double driver_delay_seconds = 0.02;
constexpr double relay_delay_seconds = 0.004;
constexpr std::size_t max_buffered_bytes = 1 << 20;
/// A worker with more unacknowledged replies, such as the records of `collect`, sends them to the driver itself.
constexpr std::size_t max_retained_bytes = 32 << 10;

MessageWriter start_replies(std::uint64_t idle_number) {
  MessageWriter writer;
  writer.add_values(MessageKind::replies, idle_number);
  return writer;
}

void add_batch(MessageWriter& writer, const BatchHeader& header, const MessageReader& replies) {
  writer.add_values(header);
  writer.add_nested(replies);
}

}  // namespace

TreeRelay::TreeRelay(std::shared_ptr<const RankTree> tree, WorkerId worker, SendMessage send)
    : tree_(std::move(tree)),
      position_(tree_->get_position(worker)),
      send_(std::move(send)),
      parent_(tree_->get_parent(position_)) {}

void TreeRelay::update_state(TreeState state) {
  if (const std::size_t index = position_ - state.first_position; index < state.batch_counts.size())
    acknowledged_batch_count_ = std::max(acknowledged_batch_count_, state.batch_counts[index]);
  for (; !retained_.empty() && retained_.front().header.batch_index < acknowledged_batch_count_; retained_.pop_front())
    retained_bytes_ -= retained_.front().replies.back().size;

  // The set only grows, but an older envelope may arrive after a newer one.
  state.lost_positions.erase(lost_positions_);
  if (state.lost_positions.empty()) return;
  lost_positions_.insert(state.lost_positions);
  const auto is_lost = [&](RankTree::Position position) { return lost_positions_.contains(make_unit_range(position)); };
  std::erase_if(busy_children_, [&](const auto& child) { return is_lost(child.first); });
  while (is_lost(parent_)) parent_ = tree_->get_parent(parent_);
  for (RankTree::Position ancestor = position_; ancestor != RankTree::root; ancestor = tree_->get_parent(ancestor)) {
    if (!retained_.empty() && state.lost_positions.contains(make_unit_range(ancestor))) flush_directly();
  }
}

std::vector<Delivery> TreeRelay::receive_commands(const Message& message) {
  auto [envelope, state] = decode_envelope(message);
  const auto expects_replies = [&](PartitionRange subtree) {
    return !envelope.is_direct && std::ranges::any_of(envelope.sections, [&](const Envelope::Section& section) {
      return section.expects_replies && section.positions.overlaps(subtree);
    });
  };
  for_each_live_child(*tree_, position_, state.lost_positions, [&](RankTree::Position child, PartitionRange subtree) {
    Message part = encode_envelope(envelope, state, subtree);
    if (part.empty()) return;
    send_(tree_->get_rank(child), std::move(part), false);
    if (expects_replies(subtree) && !lost_positions_.contains(make_unit_range(child)))
      busy_children_[child] = envelope.sequence_number;
  });
  update_state(std::move(state));
  last_received_number_ = std::max(last_received_number_, envelope.sequence_number);
  is_parent_waiting_ |= has_live_ancestor() && expects_replies({position_, tree_->get_subtree_end(position_)});
  needs_acknowledgement_ |= envelope.is_direct && tree_->get_parent(position_) != RankTree::root;

  std::vector<Delivery> deliveries;
  if (envelope.sequence_number <= last_delivered_number_) return deliveries;
  deliveries.reserve(envelope.sections.size());
  for (Envelope::Section& section : envelope.sections) {
    if (!section.positions.contains(make_unit_range(position_))) continue;
    last_delivered_number_ = envelope.sequence_number;
    is_last_envelope_direct_ = envelope.is_direct;
    if (section.command.empty()) continue;
    std::erase_if(section.assignments,
                  [&](const Assignment& assignment) { return std::cmp_not_equal(assignment.worker, position_); });
    for (Assignment& assignment : section.assignments) assignment.worker = tree_->get_rank(position_);
    deliveries.push_back({section.command.take_command(), std::move(section.assignments)});
  }
  return deliveries;
}

void TreeRelay::receive_replies(WorkerId child, const Message& message) {
  MessageReader reader(message);
  reader.take_value<MessageKind>();
  const auto idle_number = reader.take_value<std::uint64_t>();
  const auto busy_child = busy_children_.find(tree_->get_position(child));
  if (busy_child != busy_children_.end() && idle_number >= busy_child->second) busy_children_.erase(busy_child);
  forwarded_.add_content(reader);
}

void TreeRelay::update(bool is_worker_idle, double now) {
  const bool must_send_directly = is_last_envelope_direct_ && has_live_ancestor();
  if (needs_acknowledgement_ || (must_send_directly && is_worker_idle && replies_.size_bytes() > 0)) flush_directly();
  const std::size_t buffered_bytes = replies_.size_bytes() + forwarded_.size_bytes();
  const bool is_subtree_idle = is_worker_idle && busy_children_.empty();
  if (buffered_bytes == 0) buffering_start_.reset();
  if (buffered_bytes > 0 && !buffering_start_) buffering_start_ = now;
  const double delay_seconds = has_live_ancestor() ? relay_delay_seconds : driver_delay_seconds;
  if (is_subtree_idle || buffered_bytes > max_buffered_bytes || now - buffering_start_.value_or(now) >= delay_seconds)
    send_to_parent(is_subtree_idle);
}

void TreeRelay::write_batch(MessageWriter& writer, bool is_retained) {
  const BatchHeader header{last_delivered_number_, position_, batch_count_++};
  add_batch(writer, header, replies_.get_reader());
  if (is_retained) {
    retained_bytes_ += replies_.size_bytes();
    retained_.push_back({header, replies_.take_message()});
  }
  replies_.clear();
}

void TreeRelay::send_to_parent(bool is_subtree_idle) {
  const bool is_direct = is_last_envelope_direct_ || acknowledged_batch_count_ < direct_batch_count_ ||
                         retained_bytes_ + replies_.size_bytes() >= max_retained_bytes;
  if (replies_.size_bytes() > 0 && has_live_ancestor() && is_direct) flush_directly();
  const bool reports_idle = is_subtree_idle && std::exchange(is_parent_waiting_, false);
  if (!has_buffered_replies() && !reports_idle) return;
  MessageWriter writer = start_replies(is_subtree_idle ? last_received_number_ : 0);
  if (replies_.size_bytes() > 0) write_batch(writer, has_live_ancestor());
  writer.add_content(forwarded_.get_reader());
  forwarded_.clear();
  buffering_start_.reset();
  send_(tree_->get_rank(parent_), writer.take_message(), false);
}

void TreeRelay::flush_directly() {
  MessageWriter writer = start_replies(0);
  for (const RetainedBatch& batch : retained_) add_batch(writer, batch.header, MessageReader(batch.replies));
  retained_.clear();
  retained_bytes_ = 0;
  write_batch(writer, false);
  direct_batch_count_ = batch_count_;
  needs_acknowledgement_ = false;
  send_(tree_->get_rank(RankTree::root), writer.take_message(), false);
}

}  // namespace rekindle::detail
