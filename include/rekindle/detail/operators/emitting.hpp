#pragma once

#include <rekindle/detail/operators/inputs.hpp>
#include <rekindle/emit.hpp>

// Adapts functions that push records into an `Emit` to blocks and cursors.
namespace rekindle::detail {

/// Stores the records that are emitted to it.
template <class T>
struct EmitToBlock : Emit<T> {
  Block finish() {
    this->move_to_overflow();
    return this->overflow_.finish();
  }
};

/// Finishes `writer` and returns a cursor over its records.
UntypedCursorPtr open_written_block(Task& task, BlockWriter& writer, OpenBlock open);

/// A cursor whose records are emitted by `run_step`.
template <class T>
class EmittingCursor : public Cursor<T>, public Emit<T> {
 public:
  explicit EmittingCursor(Task& task) : task_(task) {}
  [[gnu::noinline]] ~EmittingCursor() override = default;

  /// Whether the current step should emit more records before it returns.
  bool has_capacity() const { return !this->batch_.is_full(task_.batch_records) && this->overflow_.empty(); }
  /// Text inside `bytes` is emitted without a copy; it must stay valid until the next step.
  void borrow_from(std::string_view bytes) { this->borrowed_text_ = bytes; }

 private:
  /// Emits any number of records, and returns false if no more will follow. It is called again only after all the
  /// records that it emitted have been consumed.
  virtual bool run_step() = 0;

  [[gnu::noinline]] std::span<const View<T>> fetch() final {
    while (true) {
      if (overflow_cursor_) {
        const UntypedBatch batch = overflow_cursor_->next_untyped();
        if (batch.size > 0) return {static_cast<const View<T>*>(batch.data), batch.size};
        overflow_cursor_.reset();
      }
      if (!has_more_steps_) return {};
      this->batch_.clear();
      has_more_steps_ = run_step();
      if (!this->overflow_.empty()) {
        this->move_to_overflow();
        overflow_cursor_ = open_written_block(task_, this->overflow_, open_block<T>);
      } else if (!this->batch_.empty()) {
        return this->batch_.span();
      }
    }
  }

  Task& task_;
  bool has_more_steps_ = true;
  UntypedCursorPtr overflow_cursor_;
};

/// Returns an `EmittingCursor` whose steps are `step(cursor)`.
template <class T, class Step>
CursorPtr<T> make_emitting_cursor(Task& task, Step step) {
  struct Adapter final : EmittingCursor<T> {
    Adapter(Task& cursor_task, Step&& step_function)
        : EmittingCursor<T>(cursor_task), function(std::move(step_function)) {}
    [[gnu::noinline]] bool run_step() override { return function(static_cast<EmittingCursor<T>&>(*this)); }
    Step function;
  };
  return CursorPtr<T>(static_cast<Cursor<T>*>(new Adapter(task, std::move(step))));
}

}  // namespace rekindle::detail
