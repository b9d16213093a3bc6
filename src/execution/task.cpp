#include <algorithm>
#include <rekindle/detail/execution/node.hpp>

namespace rekindle {
namespace detail {
namespace {

thread_local Task* current_task = nullptr;

}  // namespace

Task* Task::current() { return current_task; }
void Task::set_current(Task* task) { current_task = task; }

constinit thread_local std::array<Update*, 4> recent_updates{};

Update* find_update(std::uint64_t accumulator) {
  if (accumulator == 0) throw Error("this accumulator was default-constructed; create one with ctx.accumulator");
  if (current_task == nullptr) throw Error("only a task's own thread can add to an accumulator");
  const auto& updates = current_task->active->updates;
  const auto found = std::ranges::find(updates, accumulator, &Update::accumulator);
  return recent_updates[accumulator % recent_updates.size()] = found != updates.end() ? found->get() : nullptr;
}

Scope::~Scope() {
  for (const auto& update : updates) task.record(*this, *update);
}

std::vector<Scope::Source> Scope::sources() const {
  std::vector<Source> sources;
  for (const Dependency& dependency : *dependencies_) {
    dependency.mapping.for_each(partition, [&](PartitionId p) { sources.emplace_back(dependency.parent, p); });
  }
  return sources;
}

Scope::Source Scope::source(std::size_t input) const {
  const Dependency& dependency = dependencies_->at(input);
  Source source{dependency.parent, 0};
  dependency.mapping.for_each(partition, [&](PartitionId p) { source.second = p; });
  return source;
}

std::pair<NodeId, PartitionRange> Scope::get_source_range(std::size_t input) const {
  const Dependency& dependency = dependencies_->at(input);
  PartitionRange range;
  dependency.mapping.for_each(partition, [&](PartitionId p) { range = {range.empty() ? p : range.begin, p + 1}; });
  return {dependency.parent, range};
}

Block Scope::get_stored_input(std::size_t input) const {
  const auto [parent, p] = source(input);
  return task.find_stored(parent, p).value();
}

std::unique_ptr<CursorBase> Operator::open(Scope&) const { throw std::logic_error("this node cannot be streamed"); }
Block Operator::materialize(Scope&) const { throw std::logic_error("this node has no partitions"); }

Block Operator::materialize_range(ScopeSequence& scopes) const {
  Block block;
  while (Scope* scope = scopes.next()) append(block, materialize(*scope));
  sort_by_bucket(block);
  return block;
}

std::vector<Payload> to_payloads(Block block) {
  std::vector<Payload> payloads;
  payloads.reserve(block.size());
  for (Slice& stored : block) {
    const Slice slice = std::move(stored);
    payloads.push_back({{pin(slice), slice.size_bytes}, slice.records, slice.bucket});
  }
  return payloads;
}

}  // namespace detail

std::size_t this_partition() {
  const detail::Task* task = detail::Task::current();
  if (task == nullptr) throw Error("this_partition() works only inside a task");
  return task->active_partition;
}

}  // namespace rekindle
