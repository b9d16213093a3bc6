#include "driver/driver.hpp"

#include <gtest/gtest.h>

#include <rekindle/rekindle.hpp>

#include "runtime/run.hpp"
#include "scheduler/pipeline.hpp"

namespace rekindle::detail {
namespace {

using Int = std::int64_t;

void run_driver(const std::function<void(Context&)>& function) {
  std::string name = "unit-driver";
  std::array<char*, 2> arguments{name.data(), nullptr};
  EXPECT_EQ(run(1, arguments.data(), function), 0);
}

DriverLock lock_driver() { return DriverLock(get_active_driver()); }

/// The number of operators that are not pure in the stage that ends at `node`.
std::size_t count_impure(NodeId node) {
  Graph& graph = lock_driver()->graph();
  return Pipeline(graph, graph.at(node)).get_impure_code_ids(graph).size();
}

/// Records `count_impure` for each stage.
struct PurityObserver final : Observer {
  explicit PurityObserver(std::vector<std::size_t>& counts) : counts(counts) {}
  void on_event(const Event& event, double) override {
    if (const auto* stage = std::get_if<event::StageStarted>(&event)) counts.push_back(count_impure(stage->node_id));
  }
  std::vector<std::size_t>& counts;
};

std::vector<std::size_t> count_impure_by_stage(const std::function<void()>& job) {
  std::vector<std::size_t> counts;
  lock_driver()->observers.push_back(std::make_unique<PurityObserver>(counts));
  job();
  lock_driver()->observers.pop_back();
  return counts;
}

struct LocatedSource {
  using Record = Int;
  std::size_t partition_count = 0;

  std::size_t partitions() const { return partition_count; }
  void read(std::size_t, Emit<Int>&) const {}
  std::vector<std::string> preferred_locations(std::size_t) const { return {std::string(100, 'h')}; }
};

constexpr auto increment = [](Int i) { return i + 1; };
using Counts = std::vector<std::size_t>;

TEST(DeclarePure, CoversOneOperatorEvenOnASharedLine) {
  run_driver([](Context& ctx) {
    const auto numbers = ctx.range(0, 4);
    EXPECT_EQ(count_impure(numbers.map(increment).id()), 1);
    EXPECT_EQ(count_impure(numbers.map(increment).declare_pure().id()), 0);
    EXPECT_EQ(count_impure(numbers.map(increment).map(increment).declare_pure().id()), 1);
  });
}

TEST(DeclarePure, CoversBothSidesOfAShuffle) {
  run_driver([](Context& ctx) {
    const auto pairs = ctx.range(0, 4).zip_with_unique_id();
    EXPECT_EQ(count_impure_by_stage([&] { pairs.reduce_by_key(std::plus()).count(); }), (Counts{1, 1}));
    EXPECT_EQ(count_impure_by_stage([&] { pairs.reduce_by_key(std::plus()).declare_pure().count(); }), (Counts{0, 0}));
  });
}

TEST(DeclarePure, IsImpliedOnlyWithoutUserCode) {
  run_driver([](Context& ctx) {
    const auto numbers = ctx.parallelize<Int>({1, 2}).union_with(ctx.range(0, 4)).coalesce(2);
    EXPECT_EQ(count_impure_by_stage([&] { numbers.repartition(2).sum(); }), (Counts{0, 0}));
    EXPECT_EQ(count_impure_by_stage([&] { numbers.reduce(std::plus()); }), Counts{1});
    EXPECT_EQ(count_impure(ctx.source(LocatedSource{1}, "range").id()), 1);
  });
}

TEST(DeclarePure, OnAContextCoversLaterOperatorsExceptForeachAndPipe) {
  run_driver([](Context& ctx) {
    const auto earlier = ctx.range(0, 4).map(increment);
    ctx.declare_pure();
    const auto later = ctx.range(0, 4).map(increment);
    EXPECT_EQ(count_impure(earlier.id()), 1);
    EXPECT_EQ(count_impure_by_stage([&] { later.reduce(std::plus()); }), Counts{0});
    EXPECT_EQ(count_impure_by_stage([&] { later.foreach ([](Int) {}); }), Counts{1});
    EXPECT_EQ(count_impure(later.pipe("cat").declare_pure().id()), 1);
  });
}

TEST(DeclarePure, IsNeededBehindACacheThatCanBeEvicted) {
  run_driver([](Context& ctx) {
    const auto mapped = [&] { return ctx.range(0, 4).map(increment); };
    EXPECT_EQ(count_impure_by_stage([&] { mapped().cache().count(); }), (Counts{1, 1}));
    EXPECT_EQ(count_impure_by_stage([&] { mapped().persist(StorageLevel::memory_and_disk).count(); }), (Counts{1, 0}));
  });
}

TEST(LineageBytes, IncludePreferredLocationsAndChecksums) {
  run_driver([](Context& ctx) {
    constexpr Int partition_count = 1000;
    const Graph& graph = lock_driver()->graph();
    auto source = ctx.source(LocatedSource{partition_count}).cache();
    const std::int64_t defined_bytes = graph.get_live_bytes();
    EXPECT_GT(defined_bytes, 100 * partition_count);
    source.count();
    EXPECT_GE(graph.get_live_bytes() - defined_bytes, sizeof(RangeChecksum));
    EXPECT_LT(graph.get_live_bytes() - defined_bytes, partition_count);
    source = {};
    EXPECT_EQ(graph.get_live_bytes(), 0);
  });
}

/// Throws at the event whose index is `event_index`.
struct ThrowingObserver final : Observer {
  explicit ThrowingObserver(int event_index) : remaining_events(event_index) {}
  void on_event(const Event&, double) override {
    if (remaining_events-- == 0) throw std::domain_error("observer failed");
  }
  int remaining_events;
};

TEST(Observer, ExceptionFailsOnlyTheRunningJob) {
  run_driver([](Context& ctx) {
    const auto numbers = ctx.range(0, 100, 1, 1);
    // A job, a stage and a task make 5 events.
    for (int event_index = 0; event_index < 5; ++event_index) {
      lock_driver()->observers.push_back(std::make_unique<ThrowingObserver>(event_index));
      EXPECT_THROW(numbers.count(), std::domain_error) << "event " << event_index;
      EXPECT_EQ(numbers.count(), 100) << "event " << event_index;
    }
  });
}

TEST(NodePtr, ReportsUseAfterItsRunHasEnded) {
  Rdd<Int> stale;
  run_driver([&](Context& ctx) { stale = ctx.range(0, 4); });
  EXPECT_THROW(stale.count(), Error);
  run_driver([&](Context& ctx) {
    EXPECT_THROW(stale.count(), Error);
    EXPECT_THROW(ctx.range(0, 4).union_with(stale), Error);
  });
}

TEST(RunInProcess, ExchangesDataBetweenWorkers) {
  std::string name = "unit-driver";
  std::array<char*, 2> arguments{name.data(), nullptr};
  const auto shuffle = [](Context& ctx) {
    EXPECT_EQ(ctx.cluster().ranks.size(), 4);
    EXPECT_EQ(ctx.range(0, 1000, 1, 6).repartition(6).sum(), 999 * 1000 / 2);
    EXPECT_GT(ctx.metrics().exchanged_bytes, 0);
  };
  EXPECT_EQ(run_in_process(1, arguments.data(), 3, shuffle), 0);
}

}  // namespace
}  // namespace rekindle::detail
