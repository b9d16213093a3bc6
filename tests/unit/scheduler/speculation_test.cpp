#include <gtest/gtest.h>

#include "scheduler/scheduler.hpp"

namespace rekindle::detail {
namespace {

constexpr NodeId input_id = 1;
constexpr NodeId result_id = 2;

/// Three workers and a job whose input is replicated. Its tasks for partitions 1 and 2 never finish.
class Speculation : public ::testing::Test {
 protected:
  using Attempts = std::vector<std::pair<WorkerId, PartitionId>>;

  void SetUp() override {
    add_node(input_id, {});
    add_node(result_id, {{input_id, {}}});
    scheduler_.get_graph().set_storage_level(input_id, StorageLevel::replicated);
    scheduler_.submit_job(result_id, {0, 3}, 0, now_);
    reply_to_commands();
  }

  void run_until(double end_time) {
    while (now_ < end_time) {
      now_ += 0.1;
      scheduler_.on_tick(now_);
      reply_to_commands();
    }
  }

  Scheduler scheduler_{{{1, "host"}, {2, "host"}, {3, "host"}}, {.speculation = true}};
  double now_ = 0;
  bool should_complete_exchanges_ = true;
  Attempts stalled_attempts_;

 private:
  void add_node(NodeId node_id, std::vector<Dependency> dependencies) {
    scheduler_.get_graph().add(
        {.id = node_id, .partition_count = 3, .dependencies = std::move(dependencies), .preferred_locations = {}});
  }

  void reply_to_commands() {
    while (!scheduler_.commands.empty()) {
      for (const Multicast& multicast : std::exchange(scheduler_.commands, {}))
        multicast.workers.for_each_element(
            [&](PartitionId worker) { handle_command(static_cast<WorkerId>(worker), multicast); });
      scheduler_.advance(now_);
    }
  }

  void handle_command(WorkerId worker, const Multicast& multicast) {
    const Command& command = multicast.command;
    const auto send_reply = [&](Reply reply) { scheduler_.on_reply(worker, reply, now_); };
    if (const auto* run = std::get_if<command::Run>(&command)) {
      for (const auto& [receiver, range, source] : multicast.assignments) {
        if (receiver != worker) continue;
        if (run->node_id == result_id && range.begin != 0) {
          stalled_attempts_.emplace_back(worker, range.begin);
        } else {
          send_reply(reply::Finished{run->stage_id, range});
        }
      }
    } else if (const auto* release = std::get_if<command::Release>(&command)) {
      send_reply(reply::Returned{release->stage_id, {}});
    } else if (const auto* fetch = std::get_if<command::Fetch>(&command);
               fetch != nullptr && should_complete_exchanges_) {
      send_reply(reply::Fetched{fetch->step_id, true});
    }
  }
};

TEST_F(Speculation, StartsOnIdleWorkerAfterThreshold) {
  run_until(1);
  EXPECT_EQ(stalled_attempts_, (Attempts{{2, 1}, {3, 2}}));
  run_until(2);
  EXPECT_EQ(stalled_attempts_, (Attempts{{2, 1}, {3, 2}, {1, 1}}));
}

TEST_F(Speculation, LossDuringInputCopyLaunchesOneAttempt) {
  should_complete_exchanges_ = false;
  run_until(2);
  ASSERT_EQ(stalled_attempts_, (Attempts{{2, 1}, {3, 2}}));
  scheduler_.on_worker_lost(2, now_);
  should_complete_exchanges_ = true;
  run_until(3);
  EXPECT_EQ(stalled_attempts_, (Attempts{{2, 1}, {3, 2}, {1, 1}}));
}

}  // namespace
}  // namespace rekindle::detail
