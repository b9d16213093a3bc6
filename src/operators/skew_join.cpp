#include <rekindle/detail/operators/skew_join.hpp>

namespace rekindle::detail {
namespace {

/// A key is frequent if it has at least the mean record count of a partition. It is spread so that it adds at most a
/// quarter of that mean to each of its partitions, if there are enough.
FrequentKeys find_frequent_keys(std::vector<HashSample> samples, PartitionId partition_count) {
  constexpr std::uint64_t min_spread = 4;
  std::ranges::sort(samples);
  Wide total_weight = 0;
  for (const auto& [hash, weight] : samples) total_weight += weight;
  FrequentKeys frequent;
  for (auto sample = samples.begin(); sample != samples.end();) {
    const std::uint64_t hash = sample->first;
    Wide weight = 0;
    for (; sample != samples.end() && sample->first == hash; ++sample) weight += sample->second;
    // The bound by `weight` keeps the replicas of right records fewer than their matches.
    const Wide spread = std::min(weight, min_spread * weight * partition_count / total_weight);
    if (spread >= min_spread)
      frequent.spreads.emplace_back(hash, static_cast<PartitionId>(std::min<Wide>(spread, partition_count)));
  }
  return frequent;
}

}  // namespace

SpreadRouter add_spread_router(CallSite site, const NodePtr& parent, PartitionId partition_count, SampleHashes sample) {
  const auto prepare = [=] {
    std::vector<HashSample> samples;
    sample(site, parent, partition_count, [&](const HashSample& received) { samples.push_back(received); });
    return make_code(find_frequent_keys(std::move(samples), partition_count));
  };
  const NodePtr frequent_keys = add_node(
      {.name = "frequent keys", .site = site, .kind = NodeKind::value, .prepare = prepare, .driver = parent->driver});
  return {{partition_count, frequent_keys, {}}, compute_buckets_per_partition(partition_count)};
}

NodePtr add_skew_join(const char* name, CallSite site, const NodePtr& left, SpecRef write_left, const NodePtr& right,
                      SpecRef write_right, PartitionId partition_count, SpecRef join) {
  const std::uint32_t bucket_count = compute_buckets_per_partition(partition_count);
  const NodePtr shuffled_left = add_shuffle(name, site, left, write_left.encode(), partition_count, bucket_count);
  const NodePtr shuffled_right = add_shuffle(name, site, right, write_right.encode(), partition_count, bucket_count);
  return add_zipped_node(name, site, {&shuffled_left, &shuffled_right}, join);
}

}  // namespace rekindle::detail
