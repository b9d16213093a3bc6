#include "transport/heartbeat_monitor.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

namespace rekindle::detail {
namespace {

constexpr double timeout_seconds = 8;
constexpr double tick_seconds = 0.5;

/// Delivers messages in the next tick, and kills each rank that times out.
class SimulatedNetwork {
 public:
  SimulatedNetwork(int worker_count, int ranks_per_host, std::size_t fan_out) {
    std::vector<WorkerInfo> workers;
    for (int rank = 1; rank <= worker_count; ++rank) workers.push_back({rank, std::to_string(rank / ranks_per_host)});
    const RankTree tree("0", workers, fan_out);
    for (int rank = 0; rank <= worker_count; ++rank) {
      const auto send = [this, rank](int receiver, ControlMessage message) {
        driver_message_count += rank == 0 || receiver == 0 ? 1 : 0;
        messages_.push_back({rank, receiver, message});
      };
      const auto on_timeout = [this, rank](int silent_rank) {
        (silent_rank == 0 ? orphaned_ranks : evicted_ranks).insert(silent_rank == 0 ? rank : silent_rank);
      };
      monitors_.emplace_back(tree, rank, timeout_seconds, HeartbeatMonitor::Callbacks{send, on_timeout});
    }
  }

  void kill_rank(int rank) {
    if (!dead_ranks_.insert(rank).second) return;
    for (HeartbeatMonitor& monitor : monitors_) monitor.remove_rank(rank);
  }

  void run_for(double seconds) {
    for (int tick = 0; tick < seconds / tick_seconds; ++tick) {
      for (const auto& [sender, receiver, message] : std::exchange(messages_, {})) {
        if (!is_running(receiver)) continue;
        monitors_[receiver].record_activity(sender);
        monitors_[receiver].handle_message(sender, message);
      }
      for (int rank = 0; rank < std::ssize(monitors_); ++rank) {
        if (is_running(rank)) monitors_[rank].advance_time(tick_seconds);
      }
      for (const int rank : evicted_ranks) kill_rank(rank);
    }
  }

  std::set<int> stopped_ranks;
  std::set<int> evicted_ranks;
  /// The workers that have concluded that the driver is lost.
  std::set<int> orphaned_ranks;
  int driver_message_count = 0;

 private:
  bool is_running(int rank) const { return !stopped_ranks.contains(rank) && !dead_ranks_.contains(rank); }

  std::deque<HeartbeatMonitor> monitors_;
  std::vector<std::tuple<int, int, ControlMessage>> messages_;
  std::set<int> dead_ranks_;
};

TEST(HeartbeatMonitor, EvictsExactlyTheStoppedRanks) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    SimulatedNetwork network(20, static_cast<int>(1 + random() % 21), 2);
    for (int rank = 1; rank <= 20; ++rank) {
      const auto fault = random() % 4;
      if (fault == 0) network.stopped_ranks.insert(rank);
      if (fault == 1) network.kill_rank(rank);
      network.run_for(static_cast<double>(random() % 3));
    }
    network.run_for(8 * timeout_seconds);
    EXPECT_EQ(network.evicted_ranks, network.stopped_ranks) << "seed " << seed;
    EXPECT_TRUE(network.orphaned_ranks.empty()) << "seed " << seed;
  }
}

TEST(HeartbeatMonitor, ToleratesPausesShorterThanTheTimeout) {
  SimulatedNetwork network(20, 5, 2);
  for (int rank = 0; rank <= 20; ++rank) {
    network.stopped_ranks = {rank};
    network.run_for(timeout_seconds / 2);
    network.stopped_ranks.clear();
    network.run_for(timeout_seconds / 4);
  }
  EXPECT_TRUE(network.evicted_ranks.empty() && network.orphaned_ranks.empty());
}

TEST(HeartbeatMonitor, ReportsAStoppedDriverToAllWorkers) {
  SimulatedNetwork network(40, 5, 2);
  network.stopped_ranks = {0};
  network.run_for(1.5 * timeout_seconds);
  EXPECT_EQ(network.orphaned_ranks.size(), 40);
}

TEST(HeartbeatMonitor, DriverMessageCountIsIndependentOfRankCount) {
  SimulatedNetwork small_network(127, 10, 8);
  SimulatedNetwork large_network(511, 32, 8);
  small_network.run_for(timeout_seconds);
  large_network.run_for(timeout_seconds);
  EXPECT_GT(small_network.driver_message_count, 0);
  EXPECT_EQ(large_network.driver_message_count, small_network.driver_message_count);
}

}  // namespace
}  // namespace rekindle::detail
