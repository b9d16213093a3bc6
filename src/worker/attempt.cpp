#include "worker/attempt.hpp"

#include "common/clock.hpp"
#include "common/testing.hpp"
#include "memory/memory_manager.hpp"
#include "protocol/current_failure.hpp"

namespace rekindle::detail {
namespace {

using command::OutputMode;

/// A task ends with the first partition that reaches a limit, so that its result does not wait. A task whose output
/// belongs to its whole range gets longer, because each one adds slices and loses some combining.
constexpr double max_task_seconds = 0.02;
constexpr double max_range_task_seconds = 1;
constexpr std::uint64_t max_task_result_bytes = 1 << 20;
/// Partial results of up to this size go to the driver, however many tasks there are.
constexpr std::uint64_t min_sent_partial_bytes = 1 << 10;

bool is_stored_by_range(OutputMode mode) {
  return mode == OutputMode::map_output || mode == OutputMode::partial_results;
}

std::vector<PartitionRange> find_bucket_ranges(const Block& block) {
  RangeSet buckets;
  for (const Slice& slice : block) {
    buckets.insert(make_unit_range(slice.bucket));
    if (buckets.get_ranges().size() > reply::Finished::max_bucket_range_count) return {};
  }
  return {buckets.begin(), buckets.end()};
}

}  // namespace

Attempt::Attempt(Catalog& catalog, std::shared_ptr<const command::Run> run, PartitionRange range,
                 std::function<void()> on_partition_start)
    : run(std::move(run)),
      catalog_(catalog),
      first_partition_(range.begin),
      unstarted_({range}),
      on_partition_start_(std::move(on_partition_start)) {
  active_node = this->run->node_id;
  active_partition = range.begin;
}

PartitionRange Attempt::take_tail(PartitionId divisor) {
  AtomicRange unstarted = unstarted_;
  PartitionId boundary = 0;
  do {
    boundary = std::max(first_partition_ + 1, unstarted.end - (unstarted.size() + divisor - 1) / divisor);
  } while (!unstarted_.compare_exchange_weak(unstarted, {{unstarted.begin, boundary}}));
  return {boundary, unstarted.end};
}

Reply Attempt::execute() {
  start_time_ = partition_start_time_ = get_steady_seconds();
  const std::uint64_t spilled_before = MemoryManager::get_thread_spilled_bytes();
  set_current(this);
  std::optional<Failure> failure;
  try {
    const std::shared_ptr<const Operator> root = get_node(run->node_id).get_operator();
    if (is_stored_by_range(run->output_mode)) {
      store_range(root->materialize_range(*this));
    } else {
      while (Scope* scope = next()) store_partition(scope->partition, root->materialize(*scope));
    }
    scope_->is_complete = true;
    scope_.reset();
  } catch (...) {
    failure = describe_current_exception();
    failure->node_id = active_node;
    failure->partition = active_partition;
    scope_.reset();
  }
  nodes_.clear();
  recent_updates = {};
  set_current(nullptr);
  report_.range = {first_partition_, get_current_partition() + 1};
  if (failure) return reply::Failed{run->stage_id, report_.range, std::move(*failure)};
  report_.stage_id = run->stage_id;
  report_.seconds = (is_stored_by_range(run->output_mode) ? get_steady_seconds() : partition_start_time_) - start_time_;
  report_.spilled_bytes = MemoryManager::get_thread_spilled_bytes() - spilled_before;
  return std::move(report_);
}

void Attempt::end_partition() {
  testing::reach_fault_point("task-end");
  const double now = get_steady_seconds();
  report_.max_partition_seconds =
      std::max(report_.max_partition_seconds, now - std::exchange(partition_start_time_, now));
}

bool Attempt::should_continue() const {
  if (run->has_fixed_ranges) return true;
  const double seconds = partition_start_time_ - start_time_;
  if (is_stored_by_range(run->output_mode)) return !is_time_limited || seconds < max_range_task_seconds;
  if (run->output_mode == OutputMode::send_to_driver && report_.size_bytes >= max_task_result_bytes) return false;
  return !run->report_each_partition && !run->report_starts && seconds < max_task_seconds;
}

Scope* Attempt::next() {
  check_cancelled();
  if (scope_) end_partition();
  AtomicRange unstarted = unstarted_;
  if (scope_ && !should_continue()) return nullptr;
  do {
    if (unstarted.empty()) return nullptr;
  } while (!unstarted_.compare_exchange_weak(unstarted, {{unstarted.begin + 1, unstarted.end}}));

  if (scope_) scope_->is_complete = true;
  active = &scope_.emplace(*this, run->node_id, unstarted.begin, get_node(run->node_id).dependencies);
  active_node = run->node_id;
  active_partition = unstarted.begin;
  recent_updates = {};
  static const std::size_t configured_batch_records = testing::get_setting("BATCH_RECORDS", batch_records);
  batch_records = configured_batch_records;
  if (run->report_starts) on_partition_start_();
  testing::reach_fault_point("task-start");
  return active;
}

void Attempt::count_output(const Block& block) {
  report_.size_bytes += count_block_bytes(block);
  report_.record_count += count_block_records(block);
}

void Attempt::store_partition(PartitionId partition, Block block) {
  count_output(block);
  if (run->output_mode == OutputMode::send_to_driver) {
    // A result that is too large is not sent; the driver detects that from its size.
    if (report_.size_bytes <= run->max_result_bytes) report_.result.append_range(to_payloads(std::move(block)));
    return;
  }
  const std::uint64_t block_checksum = run->needs_checksum ? checksum(block) : 0;
  // The factor makes the sum depend on which partition has which records.
  report_.checksum += block_checksum * (2 * std::uint64_t{partition} + 1);
  if (run->output_mode == OutputMode::on_disk) {
    for (const Slice& slice : block) slice.page->spill();
  }
  MemoryManager::get_instance().evict_until_available(0);
  catalog_.put(run->node_id, partition, {std::move(block), run->output_mode == OutputMode::droppable, block_checksum},
               &cancelled);
}

void Attempt::store_range(Block block) {
  const PartitionRange range = get_started_range();
  count_output(block);
  if (run->needs_checksum) report_.checksum = checksum(block);
  Catalog::Entries entries;
  if (run->output_mode == OutputMode::map_output) {
    report_.bucket_ranges = find_bucket_ranges(block);
    entries.emplace_back(range.begin, StoredBlock{std::move(block)});
  } else {
    for (const Slice& subtree : block) entries.emplace_back(subtree.bucket, StoredBlock{Block{subtree}});
    const std::uint64_t quota_bytes =
        std::max(min_sent_partial_bytes, run->max_result_bytes / run->partition_count * range.size());
    if (run->max_result_bytes > 0 && report_.size_bytes <= quota_bytes) report_.result = to_payloads(std::move(block));
  }
  MemoryManager::get_instance().evict_until_available(0);
  catalog_.replace(run->node_id, range, std::move(entries), &cancelled);
}

WorkerNode& Attempt::get_node(NodeId node) {
  std::shared_ptr<WorkerNode>& worker_node = nodes_[node];
  if (!worker_node) worker_node = catalog_.get_node(node);
  return *worker_node;
}

Block Attempt::materialize(NodeId node, PartitionId p) {
  WorkerNode& worker_node = get_node(node);
  Scope scope(*this, node, p, worker_node.dependencies);
  Block block = scope.run([&] { return worker_node.get_operator()->materialize(scope); });
  scope.is_complete = true;
  return block;
}

std::unique_ptr<CursorBase> Attempt::compute(NodeId node, PartitionId p) {
  WorkerNode& worker_node = get_node(node);
  auto scope = std::make_unique<Scope>(*this, node, p, worker_node.dependencies);
  auto cursor = scope->run([&] { return worker_node.get_operator()->open(*scope); });
  cursor->owner = std::move(scope);
  return cursor;
}

std::optional<Block> Attempt::find_stored(NodeId node, PartitionId p) {
  std::optional<StoredBlock> found = catalog_.find(node, p);
  if (!found) return std::nullopt;
  if (!found->block) {
    ++report_.cache_misses;
    found->block = materialize(node, p);
    if (found->checksum != 0 && found->checksum != checksum(*found->block)) {
      active_node = node;
      active_partition = p;
      throw Error(std::string(nondeterminism_message));
    }
    catalog_.restore(node, p, *found);
  }
  return std::move(found->block);
}

Block Attempt::get_stored_range(NodeId node, PartitionRange partitions) {
  Block block;
  catalog_.visit_blocks(node, partitions, [&](PartitionId, const StoredBlock& stored) {
    block.append_range(stored.block.value());
    return true;
  });
  return block;
}

std::shared_ptr<const Operator> Attempt::value(NodeId node) { return get_node(node).get_operator(); }

void Attempt::record(const Scope& scope, const Update& update) {
  report_.updates.push_back(
      {update.accumulator, scope.node, scope.partition, update.additions, scope.is_complete, update.bytes()});
}

}  // namespace rekindle::detail
