#include "checkpoint/fingerprints.hpp"

#include <fmt/format.h>

#include "checkpoint/digest.hpp"
#include "checkpoint/manifest.hpp"
#include "common/atomic_file.hpp"
#include "driver/driver.hpp"
#include "execution/factories.hpp"

namespace rekindle::checkpoint {

using namespace detail;

OuterNode make_outer_node(Nodes& nodes, NodeId id) {
  return {nodes.describe(id), nodes.at(id).site.line, nodes.at(id).fingerprint};
}

std::string_view get_identity_bytes(const NodeSpec& spec) {
  return spec.code.identity_bytes ? *spec.code.identity_bytes : spec.code.bytes;
}

std::uint64_t compute_supplied_digest(const NodeSpec& spec, std::uint64_t seed) {
  for (const std::vector<Payload>& slices : spec.supplied) {
    for (const Payload& slice : slices) seed = compute_digest(slice.bytes.view(), seed);
  }
  return seed;
}

Fingerprint compute_fingerprint(Nodes& nodes, const NodeSpec& spec, const RddNode& node,
                                const std::set<std::int64_t>& output_times) {
  // The bounds of a sort follow from its input, on which the sort depends anyway.
  if (spec.kind == NodeKind::value && spec.prepare) return {};
  std::string_view bytes = get_identity_bytes(spec);
  std::string bytes_without_times;
  if (spec.trusted && !output_times.empty()) {
    bytes_without_times = bytes;
    for (std::size_t offset = 0; offset + sizeof(std::int64_t) <= bytes.size(); ++offset) {
      if (output_times.contains(load_unaligned<std::int64_t>(bytes.data() + offset)))
        std::fill_n(bytes_without_times.data() + offset, sizeof(std::int64_t), 0);
    }
    bytes = bytes_without_times;
  }
  const std::uint64_t value = compute_digest(bytes);
  std::uint64_t lineage = compute_digest(get_factory_type_name(spec.code.factory), value);
  lineage = compute_supplied_digest(spec, compute_digest(node.partition_count, lineage));
  for (const Dependency& dependency : node.dependencies) {
    lineage = compute_digest(to_bytes(dependency.mapping), lineage);
    lineage = compute_digest(nodes.at(dependency.parent).fingerprint.lineage, lineage);
  }
  const bool is_broadcast = spec.kind == NodeKind::value && std::string_view(spec.name) == "broadcast";
  return {.lineage = lineage, .broadcast_value = is_broadcast && !bytes.empty() ? value : 0};
}

NodeFinder::NodeFinder(const Nodes& nodes, bool is_same_build) : nodes_(nodes), is_same_build_(is_same_build) {
  for (const auto& [id, driver_node] : nodes.records()) {
    const Fingerprint& fingerprint = driver_node.fingerprint;
    if (fingerprint.lineage != 0) by_lineage_[fingerprint.lineage].insert(id);
    if (fingerprint.position != 0) by_position_[fingerprint.position] = id;
    if (fingerprint.broadcast_value != 0) by_broadcast_value_[fingerprint.broadcast_value] = id;
  }
}

NodeId NodeFinder::find_by_position(const Fingerprint& fingerprint) const {
  const auto found = by_position_.find(fingerprint.position);
  return found != by_position_.end() ? found->second : 0;
}

NodeId NodeFinder::find(const Fingerprint& fingerprint) const {
  if (!is_same_build_) return find_by_position(fingerprint);
  const auto same_lineage = by_lineage_.find(fingerprint.lineage);
  if (same_lineage == by_lineage_.end()) return 0;
  return std::ranges::max(same_lineage->second, {}, [&](NodeId id) {
    const DriverNode& driver_node = nodes_.records().at(id);
    const bool is_on_same_thread =
        fingerprint.position != 0 ? driver_node.fingerprint.position != 0 : driver_node.thread == get_thread_number();
    return std::tuple(is_on_same_thread, driver_node.fingerprint.position == fingerprint.position &&
                                             driver_node.fingerprint.thread_position == fingerprint.thread_position);
  });
}

std::vector<NodeId> NodeFinder::match_outer_nodes(const std::vector<OuterNode>& outer_nodes) const {
  std::vector<NodeId> ids;
  NodeId previous_id = 0;
  for (const auto& [description, line, fingerprint] : outer_nodes) {
    const Mismatch mismatch{description + ", which the loop uses, has other values, arguments or lineage"};
    if (!is_same_build_) {
      const auto found = by_broadcast_value_.find(fingerprint.broadcast_value);
      if (fingerprint.broadcast_value != 0 && found == by_broadcast_value_.end()) throw Mismatch(mismatch);
      ids.push_back(fingerprint.broadcast_value != 0 ? found->second : find(fingerprint));
      continue;
    }
    const auto same_lineage = by_lineage_.find(fingerprint.lineage);
    if (same_lineage == by_lineage_.end()) throw Mismatch(mismatch);
    // The node from the same statement may have changed, although a different node has the saved lineage.
    const NodeId id_by_position = find_by_position(fingerprint);
    if (id_by_position != 0 && !same_lineage->second.contains(id_by_position) &&
        nodes_.records().at(id_by_position).site.line == line)
      throw Mismatch(mismatch);
    // Only the main thread creates nodes in a fixed order. Comparing the order detects swapped values.
    const auto is_ordered = [&](NodeId id) { return nodes_.records().at(id).fingerprint.position != 0; };
    if (fingerprint.position == 0 || std::ranges::none_of(same_lineage->second, is_ordered)) {
      ids.push_back(find(fingerprint));
      continue;
    }
    const auto next =
        std::ranges::find_if(same_lineage->second.upper_bound(previous_id), same_lineage->second.end(), is_ordered);
    if (next == same_lineage->second.end()) throw Mismatch(mismatch);
    previous_id = *next;
    ids.push_back(*next);
  }
  return ids;
}

}  // namespace rekindle::checkpoint

std::string rekindle::detail::make_sort_identity(const NodePtr& bounds, const NodePtr& input, PartitionId partitions,
                                                 bool ascending) {
  static const std::string run_name = make_unique_name("");
  const DriverLock driver(input->driver);
  const Fingerprint& sort = driver->nodes().at(bounds->id).fingerprint;
  const std::uint64_t lineage = driver->nodes().at(input->id).fingerprint.lineage;
  if (lineage == 0 || (sort.position == 0 && sort.thread_position == 0))
    return fmt::format("sort {} {}", run_name, bounds->id);
  return fmt::format("sort {} {} {} {} {}", sort.position, sort.thread_position, lineage, partitions, ascending);
}
