#include <gtest/gtest.h>

#include "protocol/tree_relay.hpp"
#include "protocol/tree_root.hpp"

namespace rekindle::detail {
namespace {

constexpr int rank_count = 300;
constexpr int host_count = 20;

/// Ranks on hosts, connected by a queue. The parameter is whether they are dealt to the hosts in turn.
class TreeOfRanks : public ::testing::TestWithParam<bool> {
 protected:
  struct SentMessage {
    int sender;
    int receiver;
    Message message;
  };

  void SetUp() override {
    std::vector<WorkerInfo> workers;
    for (int rank = 1; rank < rank_count; ++rank) workers.push_back({rank, get_host(rank)});
    const auto tree = std::make_shared<RankTree>(get_host(0), workers, 3);
    const auto make_sender = [this](int sender) {
      return [this, sender](int receiver, Message message, bool) {
        messages_.push_back({sender, receiver, std::move(message)});
      };
    };
    root_ = std::make_unique<TreeRoot>(tree, make_sender(0));
    for (const WorkerInfo& worker : workers) relays_.try_emplace(worker.id, tree, worker.id, make_sender(worker.id));
  }

  static std::string get_host(int rank) {
    return std::to_string(GetParam() ? rank % host_count : rank / (rank_count / host_count));
  }

  std::unique_ptr<TreeRoot> root_;
  std::map<int, TreeRelay> relays_;
  /// All that have been sent, in order.
  std::deque<SentMessage> messages_;
};

TEST_P(TreeOfRanks, SendsABroadcastToEachHostOnce) {
  const command::Define broadcast{.node_id = 1, .code = {SharedBytes::from(std::string(1 << 16, 'x'))}};
  root_->add({broadcast, PartitionRange{1, rank_count}});
  root_->flush();
  std::map<std::string, int> crossings_by_host;
  int delivery_count = 0;
  for (; !messages_.empty(); messages_.pop_front()) {
    const auto& [sender, receiver, message] = messages_.front();
    crossings_by_host[get_host(receiver)] += get_host(sender) != get_host(receiver) ? 1 : 0;
    for (const Delivery& delivery : relays_.at(receiver).receive_commands(message))
      delivery_count +=
          std::get<command::Define>(delivery.command).code.bytes.view() == broadcast.code.bytes.view() ? 1 : 0;
  }
  EXPECT_EQ(delivery_count, rank_count - 1);
  for (const auto& [host, crossing_count] : crossings_by_host) EXPECT_EQ(crossing_count, host == "0" ? 0 : 1) << host;
}

TEST_P(TreeOfRanks, GivesEachWorkerItsRangeAndCombinesTheReplies) {
  std::vector<Assignment> assignments;
  for (int rank = 1; rank < rank_count; ++rank) assignments.push_back({rank, make_unit_range(7 * rank)});
  root_->add(make_multicast(command::Run{.stage_id = 1}, assignments));
  root_->flush();
  int driver_message_count = 0;
  std::map<WorkerId, PartitionId> finished;
  for (; !messages_.empty(); messages_.pop_front()) {
    const auto& [sender, receiver, message] = messages_.front();
    driver_message_count += sender == 0 || receiver == 0 ? 1 : 0;
    if (receiver == 0) {
      root_->receive(message, [&](WorkerId worker, const Reply& reply) {
        finished[worker] += std::get<reply::Finished>(reply).range.begin;
      });
      continue;
    }
    TreeRelay& relay = relays_.at(receiver);
    if (get_message_kind(message) == MessageKind::replies) {
      relay.receive_replies(sender, message);
    } else {
      const std::vector<Delivery> deliveries = relay.receive_commands(message);
      for (const Assignment& assignment : deliveries.at(0).assignments)
        relay.add_reply(reply::Finished{1, assignment.range});
    }
    relay.update(true, 0);
  }
  EXPECT_EQ(driver_message_count, 2 * (3 + 3));  // three children on its own host, and three on others
  for (int rank = 1; rank < rank_count; ++rank) EXPECT_EQ(finished[rank], 7 * rank);
}

INSTANTIATE_TEST_SUITE_P(IsCyclic, TreeOfRanks, ::testing::Bool());

}  // namespace
}  // namespace rekindle::detail
