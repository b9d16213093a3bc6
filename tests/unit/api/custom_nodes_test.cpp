#include <unistd.h>

#include "unit/api/support.hpp"

namespace {

/// Each partition prefers one rank and contains the id of the process that read it.
struct LocatedSource {
  using Record = Int;
  std::vector<std::string> locations;

  std::size_t partitions() const { return locations.size(); }
  std::vector<std::string> preferred_locations(std::size_t partition) const {
    return {"no-such-host", locations[partition]};
  }
  void read(std::size_t, rk::Emit<Int>& emit) const { emit(Int{getpid()}); }
};

/// Partition p holds the first record of each of the parent's partitions p + 1 and p, and then its own process id.
struct Neighbours {
  using Record = Int;
  std::vector<std::string> locations;

  std::size_t partitions() const { return locations.size(); }
  std::vector<std::size_t> parent_partitions(std::size_t partition) const { return {partition + 1, partition}; }
  std::vector<std::string> preferred_locations(std::size_t partition) const { return {locations[partition]}; }
  void compute(std::size_t, std::span<rk::Records<Int>> parents, rk::Emit<Int>& emit) const {
    for (rk::Records<Int>& parent : parents) emit(*parent.begin());
    emit(Int{getpid()});
  }
};

struct ByTens {
  std::size_t count;
  std::size_t partitions() const { return count; }
  std::size_t operator()(Int key) const { return key / 10; }
};

/// Returns locations for `count` partitions that differ from the default ones, and the process ids at those locations.
std::pair<std::vector<std::string>, std::vector<Int>> make_nondefault_locations(std::size_t count) {
  const auto& ranks = ctx().cluster().ranks;
  std::pair<std::vector<std::string>, std::vector<Int>> locations;
  for (std::size_t p = 0; p < count; ++p) {
    const std::size_t rank = ranks.size() - 1 - p / 2 % std::max<std::size_t>(1, ranks.size() - 1);
    locations.first.push_back("rank:" + std::to_string(rank));
    locations.second.push_back(ranks[rank].pid);
  }
  return locations;
}

/// On a loaded host, idle workers legitimately steal tasks from a delayed one, so the job is attempted several times.
void expect_records_with_retries(const std::function<Ints()>& make_rdd, const std::vector<Int>& expected) {
  std::vector<Int> actual;
  for (int attempt = 0; attempt < 5 && actual != expected; ++attempt) actual = make_rdd().collect();
  EXPECT_EQ(actual, expected);
}

TEST(CustomSource, RunsAtPreferredLocations) {
  const auto [locations, pids] = make_nondefault_locations(6);
  const Ints source = ctx().source(LocatedSource{locations});
  expect_records_with_retries([&] { return Ints(source); }, pids);
  expect_records_with_retries([&] { return source.coalesce(6).cache(); }, pids);
  EXPECT_EQ(show(source.coalesce(6).preferred_locations(1)), "[no-such-host," + locations[1] + "]");
  EXPECT_EQ(ctx().source(LocatedSource{{"rank:99"}}).count(), 1);
}

TEST(CustomRdd, RunsAtPreferredLocationsWithRemoteInputs) {
  const auto [locations, pids] = make_nondefault_locations(3);
  const Ints parent = ctx().range(0, 40, 5, 4).cache();
  const std::vector<Int> expected{10, 0, pids[0], 20, 10, pids[1], 30, 20, pids[2]};
  expect_records_with_retries([&] { return parent.custom_rdd(Neighbours{locations}); }, expected);
  EXPECT_FAILS(count_to(3, 3).custom_rdd(Neighbours{locations}),
               "parent_partitions(2) contains 3, but the parent has 3 partitions");
}

TEST(CustomPartitioner, RoutesKeysAndEqualsItsCopies) {
  const Pairs input = pairs({{25, 1}, {3, 2}, {21, 3}, {3, 4}}, 2);
  const Pairs partitioned = input.partition_by(ByTens{3});
  EXPECT_EQ(show_partitions(partitioned), "[(3,2),(3,4)][][(25,1),(21,3)]");
  EXPECT_EQ(show(partitioned.lookup(3)), "[2,4]");
  EXPECT_EQ(partitioned.partition_by(ByTens{3}).id(), partitioned.id());
  EXPECT_NE(partitioned.partition_by(3).id(), partitioned.id());
  EXPECT_FAILS(input.partition_by(ByTens{2}).count(), "the partitioner returned 2, but there are 2 partitions");
}

}  // namespace
