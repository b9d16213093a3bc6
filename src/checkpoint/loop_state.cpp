#include "checkpoint/loop_state.hpp"

#include <fmt/format.h>

#include <ranges>
#include <rekindle/partitioner.hpp>

#include "checkpoint/digest.hpp"
#include "checkpoint/parts.hpp"
#include "common/atomic_file.hpp"
#include "driver/driver.hpp"
#include "execution/factories.hpp"

namespace rekindle::checkpoint {

using namespace detail;

namespace {

/// The manifest's `values`.
struct SavedState {
  std::string values;
  /// For each RDD of the state, its index among the manifest's datasets; `std::nullopt` if it was never assigned.
  std::vector<std::optional<std::uint64_t>> datasets;
};

}  // namespace

/// The metadata of a saved RDD. With a different partitioning, joins would order records differently.
struct LoopState::Layout {
  StorageLevel level = StorageLevel::none;
  PartitionId partition_count = 0;
  /// Set if an RDD of the initial state has the same partitioner, which is then reused.
  std::optional<std::uint64_t> initial_partitioning_index;
  /// Any other custom partitioner is saved as the name of its type and its members.
  std::string partitioner_identity;
  FactoryName partitioner_factory;
  std::string partitioner_bytes;
};

LoopState::LoopState(Session& session, std::string name, const char* state_type, CallSite site,
                     std::function<void(StateArchive&)> archive_state)
    : session_(session), name_(std::move(name)), site_(site), archive_state_(std::move(archive_state)) {
  std::string partition_counts;
  StateArchive archive([&](NodePtr& node, const RecordFormat&) {
    partition_counts += node ? std::to_string(node->partitions) + ' ' : "- ";
    initial_partitionings_.push_back(node ? node->partitioning : Partitioning{});
    if (node)
      initial_lineage_ = compute_digest(session_.get_nodes().at(node->id).fingerprint.lineage, initial_lineage_);
  });
  // Checkpoints of every format version store the digest of this layout.
  archive.layout = ArchiveLayout::format_1;
  archive_state_(archive);
  initial_digest_ = compute_digest(state_type + (' ' + partition_counts) + archive.values);
}

std::vector<NodeId> LoopState::save(Store& store, Manifest& manifest) {
  SavedState saved;
  std::vector<NodeId> nodes;
  StateArchive archive([&](NodePtr& node, const RecordFormat& format) {
    auto& index = saved.datasets.emplace_back();
    if (!node) return;
    auto dataset = save_rdd(store, node, format);
    index = std::ranges::find(manifest.datasets, dataset) - manifest.datasets.begin();
    if (index < manifest.datasets.size()) return;
    manifest.datasets.push_back(std::move(dataset));
    nodes.push_back(node->id);
  });
  archive_state_(archive);
  saved.values = std::move(archive.values);
  manifest.values = to_bytes(saved);
  return nodes;
}

/// An RDD that stays in the state from one iteration to the next is written once.
std::shared_ptr<const Dataset> LoopState::save_rdd(Store& store, const NodePtr& node, const RecordFormat& format) {
  if (auto existing = session_.find_dataset(node->id); existing && store.contains(*existing)) {
    // Differs if `load` has discarded a partitioning of format version 1.
    if (from_bytes<Layout>(existing->layout).partition_count == node->partitioning.partitions) return existing;
  }
  const auto dataset = store.create_dataset();
  write_parts(node, format, site_, *dataset);
  dataset->layout = to_bytes(get_layout(node));
  redefine(node, "checkpoint", format.make_reader_code(make_saved_parts(*dataset)));
  session_.retain_dataset(node->id, dataset);
  return dataset;
}

LoopState::Layout LoopState::get_layout(const NodePtr& node) const {
  const Partitioning& partitioning = node->partitioning;
  Layout layout{get_node_info(node).level, partitioning.partitions};
  if (!partitioning.custom) return layout;
  if (const auto initial = std::ranges::find(initial_partitionings_, partitioning);
      initial != initial_partitionings_.end()) {
    layout.initial_partitioning_index = initial - initial_partitionings_.begin();
    return layout;
  }
  MessageReader definition(session_.get_nodes().at(partitioning.custom->id).definition);
  const auto code = std::get<command::Define>(definition.take_command());
  if (!code.dependencies.empty()) {
    throw Error(
        fmt::format("cannot checkpoint {}: a partitioner that contains a broadcast must also partition an RDD of "
                    "the initial state",
                    name_));
  }
  layout.partitioner_identity = partitioning.identity;
  layout.partitioner_factory = get_factory_name(code.factory);
  layout.partitioner_bytes = code.code.bytes.view();
  return layout;
}

/// `restored` caches partitioners by identity, so that RDDs that shared one share it after loading.
Partitioning LoopState::restore_partitioning(const Layout& layout,
                                             std::map<std::string, Partitioning>& restored) const {
  if (layout.initial_partitioning_index) return initial_partitionings_.at(*layout.initial_partitioning_index);
  if (layout.partitioner_identity.empty()) return {layout.partition_count, nullptr, {}};
  Partitioning& shared = restored[layout.partitioner_identity];
  if (!shared.custom) {
    const std::uint32_t factory = find_factory(layout.partitioner_factory);
    shared.custom = add_node({.name = "partitioner",
                              .site = site_,
                              .code = {factory, layout.partitioner_bytes},
                              .kind = NodeKind::value,
                              .driver = session_.get_driver()});
    shared.identity = make_partitioner_identity(factory, layout.partitioner_bytes);
    // Format version 1 identified a sort's ranges by a node id, which is not valid in this run.
    const bool is_format_1_sort = layout.partitioner_identity.starts_with("range ");
    if (is_format_1_sort || layout.partitioner_identity.starts_with("sort ")) {
      shared.identity = is_format_1_sort ? make_unique_name("sort ") : layout.partitioner_identity;
      session_.get_nodes().at(shared.custom->id).fingerprint = {};
    }
  }
  return {layout.partition_count, shared.custom, shared.identity};
}

std::vector<NodeId> LoopState::load(const Manifest& manifest) {
  const auto saved = from_bytes<SavedState>(manifest.values);
  std::vector<NodePtr> nodes(manifest.datasets.size());
  std::map<std::string, Partitioning> partitioners;
  const auto restore_rdd = [&](std::uint64_t index, const RecordFormat& format) {
    const auto& dataset = manifest.datasets.at(index);
    auto layout = from_bytes<Layout>(dataset->layout);
    if (manifest.version == 1 && !format.is_partitioned_as_in_format_1) layout = {layout.level};
    NodePtr node = add_node({.name = "checkpoint",
                             .site = site_,
                             .partitions = dataset->checksums.size(),
                             .code = format.make_reader_code(make_saved_parts(*dataset)),
                             .partitioning = restore_partitioning(layout, partitioners),
                             .trusted = true,
                             .driver = session_.get_driver()});
    if (layout.level != StorageLevel::none) set_storage_level(node, layout.level);
    session_.retain_dataset(node->id, dataset);
    return node;
  };
  std::size_t next_rdd_index = 0;
  const auto visit_rdd = [&](NodePtr& node, const RecordFormat& format) {
    const auto index = saved.datasets.at(next_rdd_index++);
    if (index && !nodes.at(*index)) nodes[*index] = restore_rdd(*index, format);
    node = index ? nodes[*index] : nullptr;
  };
  StateArchive archive(visit_rdd, saved.values.data());
  archive_state_(archive);
  return {std::from_range, std::views::transform(nodes, &NodeRef::id)};
}

}  // namespace rekindle::checkpoint
