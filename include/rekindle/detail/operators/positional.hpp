#pragma once

#include <rekindle/detail/operators/jobs.hpp>
#include <rekindle/detail/operators/narrow.hpp>

// The operators whose output depends on the position of a record.
namespace rekindle::detail {

[[noreturn]] void throw_zip_length_mismatch(PartitionId partition, bool has_left_ended, std::uint64_t record_count);

template <class T, class U>
struct Zip {
  using Pair = std::pair<T, U>;

  CursorPtr<Pair> open(Scope& scope) const {
    return make_cursor<Pair>([&scope, record_count = std::uint64_t{0}, left_input = read_input<T>(scope, 0),
                              right_input = read_input<U>(scope, 1), output = Array<View<Pair>>()]() mutable {
      const auto left = left_input.peek();
      const auto right = right_input.peek();
      if (left.empty() != right.empty()) throw_zip_length_mismatch(scope.partition, left.empty(), record_count);
      output.resize(std::min(left.size(), right.size()));
      View<Pair>* out = output.data();
      for (std::size_t i = 0, size = output.size(); i < size; ++i) out[i] = View<Pair>(left[i], right[i]);
      left_input.skip(output.size());
      right_input.skip(output.size());
      record_count += output.size();
      return output.span();
    });
  }
};

/// Pairs the records of a partition with an arithmetic progression.
template <class T>
struct AssignIndices {
  using Out = std::pair<T, std::int64_t>;
  std::int64_t step;
  std::vector<std::int64_t> starts;  ///< by partition; if empty, each starts at its index

  CursorPtr<Out> open(Scope& scope) const {
    const std::int64_t start = starts.empty() ? scope.partition : starts[scope.partition];
    return make_map_cursor<T, Out>(
        scope, [step = step, index = start - step](Arg<T> record) mutable { return View<Out>(record, index += step); });
  }
};

/// Returns the index of the first record of each partition, which takes a job; or nothing for a single partition.
std::vector<std::int64_t> compute_start_indices(CallSite site, const NodePtr& parent);

template <class T, class Fn>
struct Scan {
  Fn function;
  std::vector<std::optional<T>> starts;  ///< by partition: the total of all earlier partitions

  void add(std::optional<T>& total, Arg<T> record) const {
    if (total) {
      merge_into(*total, function, record);
    } else {
      total = own<T>(record);
    }
  }

  CursorPtr<T> open(Scope& scope) const {
    return make_map_cursor<T, T>(scope, [this, total = starts[scope.partition]](Arg<T> record) mutable {
      add(total, record);
      return T(*total);
    });
  }
};

template <class T, class Fn>
Rdd<T> prefix_sum_impl(CallSite site, const NodePtr& parent, Fn function) {
  using Spec = Scan<T, Fn>;
  const auto compute_starts = [site, parent](Spec& spec) {
    const auto compute_total = [](Records<T>& records, const Spec& scan) {
      std::optional<T> total;
      records.for_each([&](Arg<T> record) { scan.add(total, record); });
      return total;
    };
    const auto totals = summarize<T>("prefix_sum", site, parent, rekindle::bind(compute_total, spec));
    std::optional<T> running_total;
    for (const std::optional<T>& total : totals) {
      spec.starts.push_back(running_total);
      if (total) spec.add(running_total, make_view<T>(*total));
    }
  };
  return derive_lazily<T>("prefix_sum", site, parent, Spec{std::move(function), {}}, compute_starts);
}

/// Produces each window in the partition of its first record.
template <class T>
struct Slide {
  using Window = std::vector<T>;
  struct Head {
    std::uint64_t record_count = 0;  ///< of the whole partition
    std::vector<T> records;          ///< the first `size` - 1, which the windows of earlier partitions may include
  };

  std::uint64_t size;
  std::uint64_t step;
  std::vector<std::vector<T>> heads;   ///< by partition
  std::vector<std::uint64_t> skipped;  ///< by partition: the number of records before its first window

  class Reader final : public Cursor<Window> {
   public:
    Reader(Scope& scope, const Slide& slide)
        : scope_(scope), slide_(slide), input_(read_input<T>(scope)), start_(slide.skipped[scope.partition]) {}

   private:
    [[gnu::noinline]] std::span<const View<Window>> fetch() override {
      output_.clear();
      while (start_ + slide_.size > buffer_.size()) {
        if (!refill()) return {};
      }
      for (; start_ + slide_.size <= buffer_.size() && !output_.is_full(scope_.task.batch_records);
           start_ += slide_.step) {
        output_.add(View<Window>(buffer_.data() + start_, buffer_.data() + start_ + slide_.size));
      }
      return output_.span();
    }

    bool refill() {
      if (has_appended_heads_) return false;
      // Compacting only when at least half of the buffer is consumed keeps the cost per record constant.
      if (const std::size_t consumed = std::min(start_, buffer_.size());
          consumed > 0 && 2 * consumed >= buffer_.size()) {
        std::move(buffer_.data() + consumed, buffer_.data() + buffer_.size(), buffer_.data());
        buffer_.resize(buffer_.size() - consumed);
        start_ -= consumed;
      }
      const auto batch = input_.next_batch();
      for (Arg<T> record : batch) buffer_.push(own<T>(record));
      if (batch.empty() && start_ >= buffer_.size()) return false;
      if (batch.empty()) append_following_heads();
      return true;
    }

    void append_following_heads() {
      const std::size_t max_size = buffer_.size() + slide_.size - 1;
      for (std::size_t p = scope_.partition + 1; p < slide_.heads.size() && buffer_.size() < max_size; ++p) {
        for (std::size_t i = 0; i < slide_.heads[p].size() && buffer_.size() < max_size; ++i)
          buffer_.push(slide_.heads[p][i]);
      }
      has_appended_heads_ = true;
    }

    Scope& scope_;
    const Slide& slide_;
    Records<T> input_;
    Array<T> buffer_;
    std::size_t start_;
    bool has_appended_heads_ = false;
    Batch<Window> output_;
  };

  CursorPtr<Window> open(Scope& scope) const { return make_as<Cursor<Window>, Reader>(scope, *this); }
};

/// Throws `InputError` unless both are at least 1.
void check_sliding_arguments(std::int64_t size, std::int64_t step);

template <class T>
Rdd<std::vector<T>> sliding_impl(CallSite site, const NodePtr& parent, std::int64_t size, std::int64_t step) {
  check_sliding_arguments(size, step);
  using Spec = Slide<T>;
  const auto fetch_heads = [site, parent](Spec& spec) {
    const auto read_head = [max_records = spec.size - 1](Records<T>& records) {
      typename Spec::Head head;
      for (auto batch = records.next_batch(); !batch.empty(); batch = records.next_batch()) {
        for (std::size_t i = 0; i < batch.size() && head.records.size() < max_records; ++i) {
          head.records.push_back(own<T>(batch[i]));
        }
        head.record_count += batch.size();
      }
      return head;
    };
    std::uint64_t offset = 0;
    for (auto& head : summarize<T>("sliding", site, parent, rekindle::bind(read_head))) {
      spec.heads.push_back(std::move(head.records));
      spec.skipped.push_back((spec.step - offset % spec.step) % spec.step);
      offset += head.record_count;
    }
  };
  const Spec spec{static_cast<std::uint64_t>(size), static_cast<std::uint64_t>(step), {}, {}};
  return derive_lazily<std::vector<T>>("sliding", site, parent, spec, fetch_heads);
}

}  // namespace rekindle::detail
