#pragma once

#include <rekindle/detail/operators/narrow.hpp>

namespace rekindle::detail {

/// Pairs each record of the first input with each record of the second, which is stored first.
template <class T, class U>
struct Cartesian {
  using Pair = std::pair<T, U>;

  class Reader final : public Cursor<Pair> {
   public:
    explicit Reader(Scope& scope)
        : task_(scope.task), right_block_(materialize_input<U>(scope, 1)), left_(read_input<T>(scope)) {
      if (count_block_records(right_block_) > task_.batch_records ||
          count_block_bytes(right_block_) > max_decoded_bytes)
        return;
      for_each_record<U>(right_block_, [&](View<U>&& record) { decoded_right_.push(std::move(record)); }, &pins_);
    }

   private:
    static constexpr std::uint64_t max_decoded_bytes = 256 << 10;

    [[gnu::noinline]] std::span<const View<Pair>> fetch() override {
      output_.clear();
      while (output_.empty() && !left_.peek().empty()) {
        if (decoded_right_.empty()) {
          pair_with_streamed();
        } else {
          pair_with_decoded();
        }
      }
      return output_.span();
    }

    void pair_with_decoded() {
      const auto left_batch = left_.peek();
      const auto count = std::clamp<std::size_t>(task_.batch_records / decoded_right_.size(), 1, left_batch.size());
      for (Arg<T> left : left_batch.first(count)) {
        for (Arg<U> right : decoded_right_.span()) output_.push(View<Pair>(left, right));
      }
      left_.skip(count);
    }

    void pair_with_streamed() {
      if (!streamed_right_) streamed_right_ = read_block<U>(task_, right_block_);
      for (Arg<U> right : streamed_right_->next_batch()) output_.push(View<Pair>(left_.peek().front(), right));
      if (!output_.empty()) return;
      left_.skip(1);
      streamed_right_.reset();
    }

    Task& task_;
    Block right_block_;
    Records<T> left_;
    std::optional<Records<U>> streamed_right_;
    Array<View<U>> decoded_right_;  ///< the whole right input, if it fits in one batch
    std::vector<std::shared_ptr<const char>> pins_;
    Array<View<Pair>> output_;
  };

  CursorPtr<Pair> open(Scope& scope) const { return make_as<Cursor<Pair>, Reader>(scope); }
};

/// Adds a node with one partition for each pair of a partition of `left` and a partition of `right`. If there are too
/// many pairs, the input with fewer partitions is first stored and coalesced, with its `Concatenate` spec.
NodePtr add_cartesian_impl(CallSite site, NodePtr left, NodePtr right, SpecRef spec, SpecRef concatenate_left,
                           SpecRef concatenate_right);

template <class T, class U>
NodePtr add_cartesian(CallSite site, const NodePtr& left, const NodePtr& right, const Cartesian<T, U>& spec) {
  return add_cartesian_impl(site, left, right, spec, Concatenate<T>{}, Concatenate<U>{});
}

}  // namespace rekindle::detail
