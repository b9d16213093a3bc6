#include <rekindle/rdd.hpp>

#include "splitmix.hpp"
#include "workload.hpp"

namespace bench {
namespace {

/// The numbers from 0 up to `count`, in two partitions as in spark/Peer.scala unless `--partitions` is set.
rekindle::Rdd<std::int64_t> make_range(const Run& run, std::int64_t count) {
  return run.ctx.range(0, count, 1, static_cast<std::int64_t>(run.ctx.choose_partitions({}, 2)));
}

Digest run_reduce(Run& run) {
  const auto pairs =
      make_range(run, 50'000'000).map([](std::int64_t i) { return std::pair(splitmix64(i) % 5'000'000, 1.0); });
  return make_count_digest(pairs.reduce_by_key(std::plus<>()).count());
}

Digest run_join(Run& run) {
  const auto left =
      make_range(run, 10'000'000).map([](std::int64_t i) { return std::pair(splitmix64(i) % 2'000'000, i); });
  const auto right =
      make_range(run, 2'000'000).map([](std::int64_t key) { return std::pair(static_cast<std::uint64_t>(key), key); });
  return make_count_digest(left.join(right).count());
}

const std::array keyed_registrations{Registration("reduce", run_reduce), Registration("join", run_join)};

}  // namespace
}  // namespace bench
