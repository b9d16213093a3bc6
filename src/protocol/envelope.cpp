#include "protocol/envelope.hpp"

namespace rekindle::detail {

Message encode_envelope(const Envelope& envelope, const TreeState& state, PartitionRange subtree) {
  MessageWriter writer;
  for (const Envelope::Section& section : envelope.sections) {
    if (!section.positions.overlaps(subtree)) continue;
    if (writer.size_bytes() == 0) {
      const PartitionRange counted = intersect(
          subtree, {state.first_position, state.first_position + static_cast<PartitionId>(state.batch_counts.size())});
      writer.add_values(MessageKind::commands, envelope.sequence_number, envelope.is_direct, counted.begin);
      writer.add_array(state.lost_positions.get_ranges());
      writer.add_array(
          counted.empty()
              ? std::span<const std::uint32_t>()
              : std::span(state.batch_counts).subspan(counted.begin - state.first_position, counted.size()));
    }
    const auto find_assignment = [&](PartitionId position) {
      return std::ranges::lower_bound(section.assignments, static_cast<WorkerId>(position), {}, &Assignment::worker);
    };
    writer.add_nested(section.command);
    writer.add_values(section.expects_replies);
    writer.add_array(section.positions.get_intersection(subtree).get_ranges());
    writer.add_array(std::span(find_assignment(subtree.begin), find_assignment(subtree.end)));
  }
  return writer.size_bytes() == 0 ? Message() : writer.take_message();
}

std::pair<Envelope, TreeState> decode_envelope(const Message& message) {
  MessageReader reader(message);
  const auto take_range_set = [&] {
    RangeSet::Ranges ranges;
    reader.take_array(ranges);
    return RangeSet(std::move(ranges));
  };
  reader.take_value<MessageKind>();
  Envelope envelope{reader.take_value<std::uint64_t>(), reader.take_value<bool>()};
  TreeState state{.first_position = reader.take_value<RankTree::Position>()};
  state.lost_positions = take_range_set();
  reader.take_array(state.batch_counts);
  envelope.sections.reserve(8);
  while (!reader.empty()) {
    Envelope::Section& section = envelope.sections.emplace_back(reader.take_nested(), RangeSet());
    section.expects_replies = reader.take_value<bool>();
    section.positions = take_range_set();
    reader.take_array(section.assignments);
  }
  return {std::move(envelope), std::move(state)};
}

}  // namespace rekindle::detail
