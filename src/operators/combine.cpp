#include <rekindle/detail/operators/combiner_table.hpp>

// The parts of combining by key that are independent of the record type.
namespace rekindle::detail {

void Carries::add_carry(std::size_t index, int carry) {
  counts_[index] += carry;
  if (counts_[index] == 0) counts_.erase(index);
}

CombineFragments::CombineFragments(TableOverflow overflow_policy) : overflow_policy_(overflow_policy) {}
CombineFragments::CombineFragments(CombineFragments&&) noexcept = default;
CombineFragments::~CombineFragments() = default;

void CombineFragments::push_buckets(Block combiners, Block values, std::uint32_t bucket_count) {
  push_split({std::move(combiners), std::move(values)}, bucket_count);
}

void CombineFragments::push_split(CombineFragment fragment, std::uint32_t count) {
  if (fragment.combiners.empty() && fragment.values.empty()) return;
  if (count == 1) {
    pending_.push_back(std::move(fragment));
    return;
  }
  std::vector<Block> combiners = split_by_bucket(std::move(fragment.combiners), count);
  std::vector<Block> values = split_by_bucket(std::move(fragment.values), count);
  for (std::uint32_t index = count; index-- > 0;) {
    const std::uint32_t bucket = fragment.depth == 0 ? index : fragment.bucket;
    push_split({std::move(combiners[index]), std::move(values[index]), bucket, fragment.depth}, 1);
  }
}

bool CombineFragments::start_fragment() {
  if (pending_.empty()) return false;
  current_ = std::move(pending_.back());
  pending_.pop_back();
  return true;
}

std::pair<BucketWriter*, std::uint32_t> CombineFragments::route_rejected(std::uint64_t hash) {
  const bool splits = overflow_policy_ == TableOverflow::split;
  if (!rejected_) rejected_ = std::make_unique<BucketWriter>(splits ? sub_bucket_count : 1);
  return {rejected_.get(), splits ? compute_sub_bucket(hash, current_.depth) : 0};
}

Block CombineFragments::take_rejected() { return rejected_ ? std::exchange(rejected_, nullptr)->finish() : Block(); }

void CombineFragments::finish_fragment() {
  if (overflow_policy_ == TableOverflow::pass_through) return;
  CombineFragment overflow = take_overflow();
  ++overflow.depth;
  push_split(std::move(overflow), sub_bucket_count);
}

}  // namespace rekindle::detail
