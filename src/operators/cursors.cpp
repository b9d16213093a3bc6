#include <cassert>
#include <rekindle/detail/operators/emitting.hpp>

#include "operators/chained_cursor.hpp"

// The parts of cursors that are independent of the record type.
namespace rekindle::detail {
namespace {

class FlatCursor final : public BlockCursor {
 public:
  FlatCursor(Task& task, Block&& block, std::size_t record_bytes)
      : BlockCursor(task, std::move(block)), record_bytes_(record_bytes) {}

 private:
  UntypedBatch fetch_untyped() override {
    const std::size_t count = start_batch();
    return {std::exchange(position_, position_ + count * record_bytes_), count};
  }

  std::size_t record_bytes_;
};

UntypedCursorPtr compute_source(Task& task, Scope::Source source) {
  return UntypedCursorPtr(static_cast<UntypedCursor*>(task.compute(source.first, source.second).release()));
}

}  // namespace

UntypedCursor::UntypedCursor() = default;
UntypedCursor::~UntypedCursor() = default;

UntypedBatch UntypedCursor::next_untyped() {
  if (is_exhausted_) return {};
  if (owner) owner->task.check_cancelled();
  const UntypedBatch batch = owner ? owner->run([this] { return fetch_untyped(); }) : fetch_untyped();
  is_exhausted_ = batch.size == 0;
  if (is_exhausted_ && owner) owner->is_complete = true;
  return batch;
}

void throw_end_dereferenced() {
  throw Error("a Records iterator was dereferenced at the end of its records; compare it with end() first");
}

BlockCursor::BlockCursor(Task& task, Block&& block) : task_(task), block_(std::move(block)) {}
BlockCursor::~BlockCursor() = default;

std::size_t BlockCursor::start_batch() {
  task_.check_cancelled();
  while (remaining_records_ == 0) {
    if (next_slice_ == block_.size()) return 0;
    const Slice slice = std::move(block_[next_slice_++]);
    pinned_bytes_ = pin(slice);
    position_ = pinned_bytes_.get();
    remaining_records_ = slice.records;
    row_bytes_ = slice.equal_rows ? slice.size_bytes / slice.records : 0;
  }
  assert(task_.batch_records > 0);
  const std::size_t count = std::min(remaining_records_, task_.batch_records);
  remaining_records_ -= count;
  return count;
}

UntypedCursorPtr open_flat_block(Task& task, Block&& block, std::size_t record_bytes) {
  return make_as<UntypedCursor, FlatCursor>(task, std::move(block), record_bytes);
}

UntypedCursorPtr open_written_block(Task& task, BlockWriter& writer, OpenBlock open) {
  return open(task, writer.finish());
}

UntypedCursorPtr open_source(Task& task, Scope::Source source, OpenBlock open) {
  if (auto block = task.find_stored(source.first, source.second)) return open(task, std::move(*block));
  return compute_source(task, source);
}

UntypedCursorPtr open_input(Scope& scope, std::size_t input_index, OpenBlock open) {
  return open_source(scope.task, scope.source(input_index), open);
}

UntypedCursorPtr concatenate_sources(Scope& scope, OpenBlock open) {
  return make_chained_cursor([&task = scope.task, open, sources = scope.sources(), index = std::size_t{0}]() mutable {
    return index < sources.size() ? open_source(task, sources[index++], open) : nullptr;
  });
}

Block store_batches(Task& task, void* source, UntypedBatch (*next_batch)(void*), WriteBatch write) {
  BlockWriter writer;
  for (UntypedBatch batch = next_batch(source); batch.size > 0; batch = next_batch(source)) {
    task.check_cancelled();
    write(writer, batch);
  }
  return writer.finish();
}

Block store_cursor(Task& task, UntypedCursor& cursor, WriteBatch write) {
  const auto next_batch = [](void* source) { return static_cast<UntypedCursor*>(source)->next_untyped(); };
  return store_batches(task, &cursor, next_batch, write);
}

Block store_batch(UntypedBatch batch, WriteBatch write) {
  BlockWriter writer;
  write(writer, batch);
  return writer.finish();
}

Block materialize_input(Scope& scope, std::size_t input_index, WriteBatch write) {
  const Scope::Source source = scope.source(input_index);
  if (auto block = scope.task.find_stored(source.first, source.second)) return std::move(*block);
  return store_cursor(scope.task, *compute_source(scope.task, source), write);
}

std::uint64_t count_input(Scope& scope) {
  const Scope::Source source = scope.source();
  if (const auto block = scope.task.find_stored(source.first, source.second)) return count_block_records(*block);
  const UntypedCursorPtr cursor = compute_source(scope.task, source);
  std::uint64_t count = 0;
  while (const std::size_t size = cursor->next_untyped().size) count += size;
  return count;
}

EmitBase::EmitBase() = default;
EmitBase::~EmitBase() = default;

void check_current_task_cancelled() { Task::current()->check_cancelled(); }

}  // namespace rekindle::detail
