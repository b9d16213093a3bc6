#pragma once

#include <rekindle/cursor.hpp>

namespace rekindle::detail {

/// Concatenates the cursors of `open_next()`, up to the first null one. Each is destroyed before the next is opened.
template <class OpenNext>
class ChainedCursor final : public UntypedCursor {
 public:
  explicit ChainedCursor(OpenNext open_next) : open_next_(std::move(open_next)) {}

 private:
  UntypedBatch fetch_untyped() override {
    while (true) {
      if (current_) {
        if (const UntypedBatch batch = current_->next_untyped(); batch.size > 0) return batch;
        current_.reset();
      }
      current_ = open_next_();
      if (!current_) return {};
    }
  }

  OpenNext open_next_;
  UntypedCursorPtr current_;
};

template <class OpenNext>
UntypedCursorPtr make_chained_cursor(OpenNext open_next) {
  return make_as<UntypedCursor, ChainedCursor<OpenNext>>(std::move(open_next));
}

}  // namespace rekindle::detail
