#include "worker/catalog.hpp"

#include "execution/factories.hpp"

namespace rekindle::detail {

WorkerNode::WorkerNode(command::Define definition)
    : dependencies(std::make_shared<std::vector<Dependency>>(std::move(definition.dependencies))),
      factory_(definition.factory),
      code_(std::move(definition.code.bytes)) {}

const std::shared_ptr<const Operator>& WorkerNode::get_operator() {
  const std::lock_guard lock(mutex_);
  if (!operator_) {
    operator_ = get_factory(factory_)(code_.view());
    code_ = {};
  }
  return operator_;
}

void Catalog::define(command::Define definition) {
  const NodeId node = definition.node_id;
  auto worker_node = std::make_shared<WorkerNode>(std::move(definition));
  const std::lock_guard lock(mutex_);
  nodes_[node].swap(worker_node);
}

std::shared_ptr<WorkerNode> Catalog::get_node(NodeId node) const {
  const std::lock_guard lock(mutex_);
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) throw Cancelled();
  return found->second;
}

StoredBlock* Catalog::find_entry(Key key) {
  const auto blocks = blocks_.find(key.first);
  if (blocks == blocks_.end()) return nullptr;
  const auto entry = blocks->second.find(key.second);
  return entry != blocks->second.end() ? &entry->second : nullptr;
}

void Catalog::put(NodeId node, PartitionId partition, StoredBlock stored, const std::atomic<bool>* is_cancelled) {
  const std::lock_guard lock(mutex_);
  if (is_cancelled != nullptr && *is_cancelled) return;
  if (stored.droppable && stored.block) droppable_.emplace_back(node, partition);
  auto& blocks = blocks_[node];
  blocks.insert_or_assign(blocks.end(), partition, std::move(stored));
}

void Catalog::replace(NodeId node, PartitionRange range, Entries entries, const std::atomic<bool>* is_cancelled) {
  const std::lock_guard lock(mutex_);
  if (is_cancelled != nullptr && *is_cancelled) return;
  auto& blocks = blocks_[node];
  const auto next = blocks.erase(blocks.lower_bound(range.begin), blocks.lower_bound(range.end));
  for (auto& [partition, stored] : entries) blocks.emplace_hint(next, partition, std::move(stored));
}

void Catalog::restore(NodeId node, PartitionId partition, StoredBlock stored) {
  const std::lock_guard lock(mutex_);
  StoredBlock* entry = find_entry({node, partition});
  if (entry == nullptr || entry->block) return;
  *entry = std::move(stored);
  droppable_.emplace_back(node, partition);
}

std::optional<StoredBlock> Catalog::find(NodeId node, PartitionId partition) {
  const std::lock_guard lock(mutex_);
  const StoredBlock* entry = find_entry({node, partition});
  return entry != nullptr ? std::optional(*entry) : std::nullopt;
}

void Catalog::drop(NodeId node, bool keep_definition) {
  const std::lock_guard lock(mutex_);
  if (!keep_definition) nodes_.erase(node);
  const auto blocks = blocks_.extract(node);
  if (blocks && std::ranges::any_of(blocks.mapped(), [](const auto& entry) { return entry.second.droppable; }))
    std::erase_if(droppable_, [&](const Key& key) { return key.first == node; });
}

void Catalog::clear() {
  const std::lock_guard lock(mutex_);
  nodes_.clear();
  blocks_.clear();
  droppable_.clear();
}

bool Catalog::evict_partition() {
  const std::lock_guard lock(mutex_);
  if (droppable_.empty()) return false;
  if (StoredBlock* stored = find_entry(droppable_.back()); stored != nullptr && stored->droppable)
    stored->block.reset();
  droppable_.pop_back();
  return true;
}

}  // namespace rekindle::detail
