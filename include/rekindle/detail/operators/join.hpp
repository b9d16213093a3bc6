#pragma once

#include <rekindle/detail/operators/regroup.hpp>

namespace rekindle::detail {

/// `anti` keeps the left records that have no match: `subtract_by_key`.
enum class JoinKind { inner, left, right, full, anti };

/// A hash join, fragment by fragment: the right input is loaded and the left streamed past it.
template <class K, class V, class W, JoinKind Kind>
struct Join {
  static constexpr bool keeps_left = Kind == JoinKind::left || Kind == JoinKind::full || Kind == JoinKind::anti;
  static constexpr bool keeps_right = Kind == JoinKind::right || Kind == JoinKind::full;
  using JoinedValues = std::pair<std::conditional_t<keeps_right, std::optional<V>, V>,
                                 std::conditional_t<keeps_left, std::optional<W>, W>>;
  using Out = std::pair<K, std::conditional_t<Kind == JoinKind::anti, V, JoinedValues>>;
  RegroupPlan plan;

  class Reader final : public Cursor<Out> {
   public:
    Reader(Scope& scope, RegroupPlan plan) : task_(scope.task), fragments_(scope, plan, 1) {}

   private:
    using Left = std::pair<K, V>;

    [[gnu::noinline]] std::span<const View<Out>> fetch() override {
      output_.clear();
      while (output_.empty()) {
        if (const auto left_batch = left_records_.peek(); !left_batch.empty()) {
          left_records_.skip(probe(left_batch));
        } else if (keeps_right && next_right_ < keys_.size()) {
          add_unmatched_right_records();
        } else if (!load_fragment()) {
          break;
        }
      }
      return output_.span();
    }

    /// Returns the number of left records consumed. One with many matches may take several calls.
    std::size_t probe(std::span<const View<Left>> left_batch) {
      if (next_index_ == indices_.size()) {
        indices_.resize(left_batch.size());
        keys_.find_all(
            left_batch.size(), make_key_getter(left_batch),
            [&](std::size_t i, std::uint32_t index) { indices_[i] = index; },
            [&](std::size_t i, const Probe<K>&) { indices_[i] = keys_.absent; });
        next_index_ = 0;
      }
      const std::uint32_t* const key_indices = indices_.data() + next_index_;
      const std::size_t limit = task_.batch_records;
      std::size_t consumed = 0;
      for (; consumed < left_batch.size() && output_.size() < limit; ++consumed) {
        const auto& [key, value] = left_batch[consumed];
        if (key_indices[consumed] == keys_.absent) {
          if constexpr (Kind == JoinKind::anti) {
            output_.push(left_batch[consumed]);
          } else if constexpr (keeps_left) {
            output_.push(View<Out>(key, View<JoinedValues>(value, std::nullopt)));
          }
        } else if constexpr (Kind != JoinKind::anti) {
          if constexpr (keeps_right) matched_[key_indices[consumed]] = 1;
          const auto matches = right_groups_[key_indices[consumed]].subspan(match_offset_);
          for (const View<W>& right : matches.first(std::min(matches.size(), limit))) {
            output_.push(View<Out>(key, View<JoinedValues>(value, right)));
          }
          match_offset_ = matches.size() > limit ? match_offset_ + limit : 0;
          if (match_offset_ != 0) break;
        }
      }
      next_index_ += consumed;
      return consumed;
    }

    void add_unmatched_right_records() {
      if constexpr (keeps_right) {
        for (; next_right_ < keys_.size() && output_.size() < task_.batch_records; ++next_right_) {
          if (matched_[next_right_] != 0) continue;
          for (const View<W>& right : right_groups_[next_right_]) {
            output_.push(View<Out>(keys_.get_key(next_right_), View<JoinedValues>(std::nullopt, right)));
          }
        }
      }
    }

    bool load_fragment() {
      auto fragment = fragments_.next();
      if (!fragment) return false;
      auto& [left, right] = fragment->blocks;
      if (!fragments_.is_small(*fragment)) {
        // A single skewed key: every left record matches, so each half of the right input can be joined separately.
        Block first_half = remove_first_records<std::pair<K, W>>(right, count_block_records(right) / 2);
        fragments_.push({{left, std::move(right)}, 0, true});
        fragments_.push({{left, std::move(first_half)}, 0, true});
        return true;
      }
      keys_.clear(count_block_records(right));
      right_groups_.load(right, keys_);
      if constexpr (keeps_right) matched_.assign(keys_.size(), 0);
      next_right_ = 0;
      left_records_ = read_block<Left>(task_, std::move(left));
      return true;
    }

    Task& task_;
    FragmentQueue<K, V, W> fragments_;
    KeyTable<K> keys_;
    Groups<K, W> right_groups_;
    Records<Left> left_records_;
    Array<std::uint32_t> indices_;  ///< the key index of each left record of the batch
    std::size_t next_index_ = 0;    ///< the position in `indices_` of the first unread one
    std::size_t match_offset_ = 0;
    std::vector<char> matched_;
    std::size_t next_right_ = 0;
    Array<View<Out>> output_;
  };

  CursorPtr<Out> open(Scope& scope) const { return make_as<Cursor<Out>, Reader>(scope, plan); }
};

template <JoinKind Kind, class K, class V, class W>
auto join_impl(const char* name, CallSite site, const Rdd<std::pair<K, V>>& left, const Rdd<std::pair<K, W>>& right,
               const Partitioner<K>& partitioner) {
  using Spec = Join<K, V, W, Kind>;
  const ParentList nodes{&left.node(), &right.node()};
  return Rdd<typename Spec::Out>(add_regroup<K, V, W>(name, site, nodes, partitioner.resolve(nodes), Spec{}));
}

}  // namespace rekindle::detail
